# Compiles the text of FILE into TARGET, as `extern const std::string_view qrace::NAME`.
function(qrace_embed target name file)
  file(READ ${file} text)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include <string_view>
namespace qrace {
extern const std::string_view @name@ = R"embedded(@text@)embedded";
}
]])
  target_sources(${target} PRIVATE ${source})
endfunction()
