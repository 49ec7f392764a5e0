# Usage: cmake -DINPUT=FILE -DOUTPUT=FILE -P list-bytes.cmake      writes a C array's elements
file(READ ${INPUT} bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
file(WRITE ${OUTPUT} "${bytes}\n")
