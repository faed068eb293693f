moonbox_library(git2 PACKAGES libgit2)
moonbox_extension(patch core/patch git2)
