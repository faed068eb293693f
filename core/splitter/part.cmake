moonbox_extension(splitter core/splitter)
