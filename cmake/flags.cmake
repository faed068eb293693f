set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_FLAGS_RELEASE "-O2")

add_compile_definitions(_GNU_SOURCE)
add_compile_options(
  -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wformat=2 -Wstrict-prototypes -Wvla
  -fstack-protector-strong -fstack-clash-protection -ffunction-sections -fdata-sections
  "-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=")
add_link_options(LINKER:-z,relro LINKER:-z,now LINKER:-z,noexecstack LINKER:--gc-sections
                 LINKER:--as-needed)

# Each processor has at most one of these guards for indirect branches and returns.
include(CheckCCompilerFlag)
foreach(flag -fcf-protection=full -mbranch-protection=standard)
  string(MAKE_C_IDENTIFIER "has${flag}" is_known)
  check_c_compiler_flag(${flag} ${is_known})
  if(${is_known})
    add_compile_options(${flag})
  endif()
endforeach()

# Packed relocations are fewer pages to read at each start.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64") # older linkers lack it for arm64
  add_link_options(LINKER:-z,pack-relative-relocs)
endif()

if(MOONBOX_WERROR)
  add_compile_options(-Werror)
endif()

if(MOONBOX_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

if(MOONBOX_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -O1 -g1)
  add_link_options(-fsanitize=address,undefined)
  add_compile_definitions(MOONBOX_SANITIZE)
elseif(NOT CMAKE_BUILD_TYPE STREQUAL "Debug")
  add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
endif()
