// A stand-in for a user's program, in the PC's own code page. It does what its
// arguments say, in turn:
//   from FOLDER  looks for DLLs there too, after its own folder
//   multiply     prints what rocBLAS makes of 6 times 7
//   hold         says so, and stays until it is killed
//   find NAME    fails unless a process of that name runs
//   trust FILE   adds that PEM certificate to the machine's authorities

#include <windows.h>
// These need that one first.
#include <tlhelp32.h>
#include <wincrypt.h>

#include <cstdio>
#include <string>

namespace {

bool Multiply() {
  using Gemm = int(void*, int, int, int, int, int, const float*, const float*,
                   int, const float*, int, const float*, float*, int);
  void* gemm = reinterpret_cast<void*>(
      GetProcAddress(LoadLibraryW(L"rocblas.dll"), "rocblas_sgemm"));
  constexpr int kPlain = 111;
  const float values[] = {1, 6, 7, 0};
  float product = 0;
  if (gemm == nullptr ||
      reinterpret_cast<Gemm*>(gemm)(nullptr, kPlain, kPlain, 1, 1, 1,
                                    &values[0], &values[1], 1, &values[2], 1,
                                    &values[3], &product, 1) != 0) {
    return false;
  }
  std::printf("the product is %g\n", product);
  return true;
}

bool Runs(const std::wstring& name) {
  HANDLE list = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
  PROCESSENTRY32W entry{};
  entry.dwSize = sizeof entry;
  bool more = Process32FirstW(list, &entry);
  while (more && entry.szExeFile != name) more = Process32NextW(list, &entry);
  return more;
}

bool Trust(const wchar_t* file) {
  const void* certificate = nullptr;
  HCERTSTORE store = CertOpenStore(CERT_STORE_PROV_SYSTEM_W, 0, 0,
                                   CERT_SYSTEM_STORE_LOCAL_MACHINE, L"ROOT");
  return CryptQueryObject(CERT_QUERY_OBJECT_FILE, file,
                          CERT_QUERY_CONTENT_FLAG_CERT,
                          CERT_QUERY_FORMAT_FLAG_ALL, 0, nullptr, nullptr,
                          nullptr, nullptr, nullptr, &certificate) &&
         CertAddCertificateContextToStore(
             store, static_cast<PCCERT_CONTEXT>(certificate),
             CERT_STORE_ADD_ALWAYS, nullptr) &&
         CertCloseStore(store, 0);
}

}  // namespace

int wmain(int count, wchar_t** words) {
  for (int i = 1; i < count; ++i) {
    const std::wstring word = words[i];
    if (word == L"from" && !SetDllDirectoryW(words[++i])) return 1;
    if (word == L"multiply" && !Multiply()) return 1;
    if (word == L"find" && !Runs(words[++i])) return 1;
    if (word == L"trust" && !Trust(words[++i])) return 1;
    if (word != L"hold") continue;
    std::puts("holding");
    std::fflush(stdout);
    Sleep(INFINITE);
  }
  return 0;
}
