require("spec.support.differential").describe "system"
