require "moonbox.sandbox.pause"
require "moonbox.sandbox.snapshots"
