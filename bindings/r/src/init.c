// Registers the one function of the Rust crate in rust/.

#include <stdint.h>

#include <R_ext/Rdynload.h>
#include <Rinternals.h>

SEXP savvy_run__ffi(SEXP request, SEXP say);

// savvy marks a failure in the lowest bit: a message, or a jump of R's that waited for Rust to clean up.
static SEXP run(SEXP request, SEXP say) {
    uintptr_t result = (uintptr_t)savvy_run__ffi(request, say);
    SEXP value = (SEXP)(result & ~(uintptr_t)1);
    if (result & 1) {
        if (TYPEOF(value) == CHARSXP) {
            Rf_errorcall(R_NilValue, "%s", CHAR(value));
        }
        R_ContinueUnwind(value);
    }
    return value;
}

void R_init_alb(DllInfo *library) {
    static const R_CallMethodDef calls[] = {{"run", (DL_FUNC)&run, 2}, {NULL, NULL, 0}};
    R_registerRoutines(library, NULL, calls, NULL, NULL);
    R_useDynamicSymbols(library, FALSE);
}
