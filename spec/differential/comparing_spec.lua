require("spec.support.differential").describe "comparing"
