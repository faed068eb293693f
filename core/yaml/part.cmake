moonbox_library(yaml_library PACKAGES yaml-0.1)
moonbox_extension(yaml core/yaml yaml_library)
