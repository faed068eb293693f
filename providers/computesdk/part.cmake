configure_file(providers/computesdk/runner.mjs "${parts_directory}/computesdk-runner.mjs" COPYONLY)
install(FILES "${PROJECT_BINARY_DIR}/${parts_directory}/computesdk-runner.mjs"
        DESTINATION "${parts_directory}")
