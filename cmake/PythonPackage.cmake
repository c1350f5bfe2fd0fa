# The Python package and the program find each other, the job scripts and mpirun by the same paths in a build folder
# and in an installation.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/qrace ${PROJECT_BINARY_DIR}/share/qrace)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/python ${PROJECT_BINARY_DIR}/lib/qrace/python SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/slurm ${PROJECT_BINARY_DIR}/share/qrace/slurm SYMBOLIC)
file(WRITE ${PROJECT_BINARY_DIR}/lib/qrace/mpiexec.txt "${MPIEXEC_EXECUTABLE}\n")

install(FILES ${PROJECT_BINARY_DIR}/lib/qrace/mpiexec.txt DESTINATION lib/qrace)
install(FILES python/pyproject.toml DESTINATION lib/qrace/python)
install(DIRECTORY python/qrace DESTINATION lib/qrace/python PATTERN __pycache__ EXCLUDE)

# Where the prefix is a conda environment, a virtual environment or ~/.local, this makes `import qrace` work.
find_package(Python3 3.11 COMPONENTS Interpreter)
if(Python3_FOUND)
  file(WRITE ${PROJECT_BINARY_DIR}/qrace.pth "../../qrace/python\n")
  install(FILES ${PROJECT_BINARY_DIR}/qrace.pth
          DESTINATION lib/python${Python3_VERSION_MAJOR}.${Python3_VERSION_MINOR}/site-packages)
else()
  message(STATUS "No Python 3.11 or later: to import the package, install lib/qrace/python with pip")
endif()
