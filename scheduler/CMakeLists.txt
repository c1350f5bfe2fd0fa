qrace_sources(sources .)
add_library(qrace_scheduler STATIC ${sources})
target_link_libraries(qrace_scheduler PUBLIC qrace_common Boost::program_options)
