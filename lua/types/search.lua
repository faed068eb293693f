---@meta moonbox.extension.search

local search = {}

---The errno of a folder that may not be listed.
search.FORBIDDEN = 13

---Searches a tree that is held in two tables, by absolute path. A number there is an errno, and
---false is a path that does not exist.
---@param request table The fields of a SEARCH request.
---@param listings table<string, string|integer|false> Each entry as "f", "d" or "o", its name and a NUL.
---@param contents table<string, string|integer|false>
---@param rootIsFile? boolean
---@return string rows
---@return string missing The paths that it wanted and the tables lack, in the form of a listing.
function search.run(request, listings, contents, rootIsFile) end

return search
