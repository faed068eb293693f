require("spec.support.differential").describe "awk"
