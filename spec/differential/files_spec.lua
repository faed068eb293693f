require("spec.support.differential").describe "files"
