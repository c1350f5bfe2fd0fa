# The program finds its modules at ../lib/qrace, so these folders are fixed.
install(TARGETS qrace RUNTIME DESTINATION bin)
install(TARGETS qrace_mpi qrace_torch LIBRARY DESTINATION lib/qrace)
install(PROGRAMS slurm/qrace-job DESTINATION bin)
install(DIRECTORY docs examples slurm DESTINATION share/qrace USE_SOURCE_PERMISSIONS
        REGEX "/(qrace-job|__pycache__)$|\\.(log\\.h5|journal|outputs|study)$" EXCLUDE)
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE DESTINATION share/qrace)
install(FILES packaging/completion.bash DESTINATION share/bash-completion/completions RENAME qrace)
include(${CMAKE_CURRENT_LIST_DIR}/PythonPackage.cmake)
