# UniFFI has no option for visibility, so this makes each top-level declaration internal.
s/^(public )?((open |data |sealed |enum |inline )?(class|interface|object|fun|typealias)[ <])/internal \2/
# Our free functions are indented like methods, but their prefix tells them apart.
s/ fun `ffi/ internal&/
# Warnings fail the build, and these are not ours to mend.
s/^@file:Suppress\(/&"warnings", /
