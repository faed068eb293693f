require("spec.support.differential").describe "tar"
