-- Builds small images from the host's programs.
local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local system = require "moonbox.core.system"

local images = { architecture = require("moonbox.extension.archive").architecture }

-- The output of a shell command of the host, which must succeed.
function images.host(command, options)
  options = options or {}
  options.argv = { "bash", "-euc", command }
  local result = moonbox.process.run(options)
  assert(result.exitCode == 0, command .. ": " .. result.stderr)
  return result.stdout
end

local function padded(bytes)
  return bytes .. ("\0"):rep(-#bytes % 512)
end

-- An entry is { name, contents, type = "0", link =, mode = "644", uid =, gid = }. A name that ends
-- in a slash is a folder.
function images.tar(entries)
  local parts = {}
  for _, entry in ipairs(entries) do
    local contents, folder = entry[2] or "", entry[1]:find "/$"
    local mode = tonumber(entry.mode or folder and "755" or "644", 8)
    local head = string.pack("c100", entry[1])
      .. ("%07o\0%07o\0%07o\0%011o\0%011o\0"):format(mode, entry.uid or 0, entry.gid or 0, #contents, 1000000)
    local tail =
      string.pack("c1c100c8c247", entry.type or folder and "5" or "0", entry.link or "", "ustar\00000", "")
    local sum = 0
    for _, byte in ipairs { (head .. (" "):rep(8) .. tail):byte(1, -1) } do
      sum = sum + byte
    end
    parts[#parts + 1] = head .. ("%06o\0 "):format(sum) .. tail .. padded(contents)
  end
  return table.concat(parts) .. ("\0"):rep(1024)
end

local base

-- A layer with a shell, a few programs and the users root and app.
function images.base()
  if not base then
    local entries = {
      { "etc/passwd", "root:x:0:0::/root:/bin/sh\napp:x:500:600::/home/app:/bin/sh\n" },
      { "etc/group", "root:x:0:\napp:x:600:\nextra:x:700:app\n" },
      { "home/app/", uid = 500, gid = 600 },
      { "root/", mode = "700" },
    }
    local programs = "cd /usr/bin; set -- sh cat chmod chown id ln ls mkdir rm stat tar; "
    for path in
      images.host(programs .. 'printf "/bin/%s\n" "$@"; ldd "$@" | grep -o "/[^ ]*" | sort -u'):gmatch "%S+"
    do
      entries[#entries + 1] = { path:sub(2), moonbox.fs.readFile(path), mode = "755" }
    end
    base = images.tar(entries)
  end
  return base
end

function images.digest(bytes)
  return "sha256:" .. system.sha256(bytes)
end

function images.compress(program, bytes)
  return images.host(program .. " -1", { stdin = bytes })
end

-- Puts a document or a layer into `blobs`, and returns its descriptor.
function images.add(blobs, value)
  local bytes = type(value) == "table" and moonbox.json.encode(value) or value
  blobs[images.digest(bytes)] = bytes
  return {
    digest = images.digest(bytes),
    size = #bytes,
    mediaType = type(value) == "table" and value.mediaType or nil,
  }
end

function images.configuration(layers, settings)
  local contents = {}
  for index, layer in ipairs(layers) do
    contents[index] = images.digest(layer)
  end
  return {
    os = "linux",
    architecture = images.architecture,
    config = settings,
    rootfs = { type = "layers", diff_ids = contents },
  }
end

-- Adds an image to `blobs`, and returns its manifest. `compressors` has a program for each layer.
function images.manifest(blobs, layers, settings, compressors)
  local manifest =
    { schemaVersion = 2, mediaType = "application/vnd.oci.image.manifest.v1+json", layers = {} }
  manifest.config = images.add(blobs, images.configuration(layers, settings))
  manifest.config.mediaType = "application/vnd.oci.image.config.v1+json"
  for index, layer in ipairs(layers) do
    local program = (compressors or {})[index]
    manifest.layers[index] = images.add(blobs, program and images.compress(program, layer) or layer)
    manifest.layers[index].mediaType = "application/vnd.oci.image.layer.v1.tar"
      .. (program and "+" .. program or "")
  end
  return manifest
end

-- A folder with an OCI layout of these blobs and index entries.
function images.layoutOf(blobs, entries)
  local files = {
    ["oci-layout"] = '{"imageLayoutVersion":"1.0.0"}',
    ["index.json"] = moonbox.json.encode { manifests = entries },
  }
  for digest, bytes in pairs(blobs) do
    files["blobs/" .. digest:gsub(":", "/")] = bytes
  end
  return harness.folder(files)
end

-- The name of an image of the base and a layer for each list of entries.
function images.over(settings, ...)
  local layers, blobs = { images.base() }, {}
  for index, entries in ipairs { ... } do
    layers[index + 1] = images.tar(entries)
  end
  return "oci:" .. images.layoutOf(blobs, { images.add(blobs, images.manifest(blobs, layers, settings)) })
end

-- Whether sandboxes of this caller have more than one id.
images.hasManyIds = harness.isRoot or require("moonbox.host.subordinate").range() ~= nil

return images
