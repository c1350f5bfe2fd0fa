include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)

qrace_sources(sources .)
add_library(qrace_scheduler STATIC ${sources})
qrace_unity_build(qrace_scheduler)
target_link_libraries(qrace_scheduler PUBLIC qrace_common Boost::program_options)
qrace_embed(qrace_scheduler kPageStyle report/page/page.css)
qrace_embed(qrace_scheduler kPageScript report/page/page.js)
