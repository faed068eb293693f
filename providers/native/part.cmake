moonbox_extension(plumbing providers/native/plumbing divert)
