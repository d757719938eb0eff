sources += files(capstone.found() ? 'disasm.c' : 'absent.c')
