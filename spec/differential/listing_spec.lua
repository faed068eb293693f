require("spec.support.differential").describe "listing"
