require("spec.support.differential").describe "yes"
