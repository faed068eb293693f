require("spec.support.differential").describe "jq"
