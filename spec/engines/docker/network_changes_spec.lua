-- The same cases as on native.
require("spec.support.docker").networkCases("changes", _ENV)
