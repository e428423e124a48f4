# Script: writes FILES to OUTPUT as the C table SYMBOL.
set(table "#include \"rt/compiler.h\"\n\nconst struct mesh_embedded_file ${SYMBOL}[] = {\n")
foreach(path IN LISTS FILES)
  file(READ ${path} text HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" text "${text}")
  string(APPEND table "    {\"${path}\", \"${text}\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${table}    {0, 0},\n};\n")
