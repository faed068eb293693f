require("spec.support.differential").describe "gzip"
