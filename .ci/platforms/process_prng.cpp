// Extensions that are written in Rust import this function of bcryptprimitives.dll, which Wine 8
// lacks. It takes its random bytes from the older function RtlGenRandom.
#include <windows.h>

#include <ntsecapi.h>

extern "C" __declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE* bytes, SIZE_T size) {
  return RtlGenRandom(bytes, static_cast<ULONG>(size));
}
