require("spec.support.differential").describe "file"
