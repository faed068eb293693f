require("spec.support.differential").describe "sed"
