#pragma once

// The C library's functions round differently from one system to the next, and a folded constant would carry that into
// the bundle. These give the same bits everywhere, since they are made of only the operations that IEEE 754 fixes. They
// treat zeros, infinities and NaNs as C's do.

namespace webkiln::portable {

double exp(double x);
double log(double x);
double sin(double x);
double cos(double x);
double atan(double x);
double tanh(double x);
double erf(double x);
/// Exact wherever the result can be.
double pow(double base, double exponent);

}  // namespace webkiln::portable
