pcsamp-cubin(1)

# NAME

pcsamp-cubin - show the source line of each instruction in a cubin

# SYNOPSIS

*pcsamp-cubin lines* _FILE_

*pcsamp-cubin table* < _FILE_ > _TABLE_

# DESCRIPTION

A cubin holds CUDA machine code for one architecture. *pcsamp-cubin* reads its
line table and gives the same answers that a profile from *pcsampd* would. It
needs neither a GPU nor a CUDA toolkit.

A cubin has lines only if it was compiled with *-lineinfo* or *-G*, and inline
chains only with *-lineinfo*.

# COMMANDS

*lines* _FILE_
	Print a row for each instruction. If _FILE_ is *-*, read standard input.

*table*
	Read a cubin from standard input and write the binary table that *pcsampd*
	looks lines up in. The daemon runs this command itself. The format may
	change between releases.

# OPTIONS

*-h*, *--help*
	Print a summary and exit.

*-V*, *--version*
	Print the version and exit.

# OUTPUT

The columns of *lines* are separated by tabs:

. The function whose section holds the instruction, as CUPTI names it.
. The offset from the start of that function, as in *0x1a0*.
. The source file, with the directory that the cubin records.
. The line.
. The function that this line belongs to. It differs from the first column in
  inlined code and in a kernel's private copy of a device function.

An inlined instruction has three more columns for each call site, from the
innermost outwards: file, line and function.

Columns 3 to 5 are empty where an instruction has no line. That is so in the
helpers that the compiler adds for division and the like, even with *-lineinfo*.
CUPTI reports the line before such a helper, and can report a function's lines that
the linker has dropped; *pcsamp-cubin* does neither. A copied device function that is
written wholly on the line where the code before it ends looks like a helper, and has
no line either.

Names stay mangled; *c++filt*(1) demangles them. An inlined function whose name
the device linker lost is shown as *[unknown]*. Each byte of a control character
or backslash is written as *\\x* and two hexadecimal digits.

# LIMITS

A cubin is refused if it exceeds 256 MiB, 2,000,000 line rows, 10,000
compilation units, 200,000 source files (10,000 in one unit) or 1,024 functions
in one inline chain, or if its table would exceed 128 MiB. *table* also confines
itself to 2 GiB of address space and 30 seconds of CPU time.

*lines* takes instructions to be 16 bytes long, as they are from sm_70 on.

# EXIT STATUS

*0*
	Done, also for a cubin without lines.

*1*
	Failed; one line on standard error gives the cause.

*2*
	Wrong usage.

# EXAMPLES

List a file's kernels with readable names:

```
nvcc -cubin -lineinfo -arch=sm_90 -o solver.cubin solver.cu
pcsamp-cubin lines solver.cubin | c++filt
```

Find the lines with the most instructions in a program's cubins:

```
cuobjdump -xelf all ./solver
for cubin in *.sm_90.cubin; do pcsamp-cubin lines "$cubin"; done |
    cut -f 3,4 | sort | uniq -c | sort -rn | head
```

# SEE ALSO

*pcsampctl*(1)
