#include "os/rights_windows.h"

#include <aclapi.h>
#include <sddl.h>

#include <array>
#include <cstdlib>

#include "os/machine.h"

namespace gfxdepot {
namespace {

struct Sid {
  PSID get() { return bytes.data(); }

  alignas(DWORD) std::array<BYTE, SECURITY_MAX_SID_SIZE> bytes{};
};

Sid UserSid() {
  struct {
    TOKEN_USER user;
    Sid room;
  } found{};
  HANDLE token = nullptr;
  OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token);
  DWORD size = 0;
  Sid sid;
  if (GetTokenInformation(Own(token).get(), TokenUser, &found, sizeof found,
                          &size)) {
    CopySid(sid.bytes.size(), sid.get(), found.user.User.Sid);
  }
  return sid;
}

Sid AdministratorsSid() {
  Sid sid;
  DWORD size = sid.bytes.size();
  CreateWellKnownSid(WinBuiltinAdministratorsSid, nullptr, sid.get(), &size);
  return sid;
}

// `rules` are in Windows' text form, with the user's id to follow. The result
// is never freed.
PSECURITY_DESCRIPTOR DescriptorFor(const std::wstring& rules) {
  wchar_t* user = nullptr;
  PSECURITY_DESCRIPTOR descriptor = nullptr;
  if (!ConvertSidToStringSidW(UserSid().get(), &user) ||
      !ConvertStringSecurityDescriptorToSecurityDescriptorW(
          (rules + user + L")").c_str(), SDDL_REVISION_1, &descriptor,
          nullptr)) {
    // With none, a secret would be open to others.
    std::abort();
  }
  LocalFree(user);
  return descriptor;
}

}  // namespace

bool IsAdministrator() {
  BOOL member = FALSE;
  return CheckTokenMembership(nullptr, AdministratorsSid().get(), &member) &&
         member;
}

SECURITY_ATTRIBUTES* OwnerOnly() {
  // It inherits no rule, and hands its one down.
  static SECURITY_ATTRIBUTES attributes = {
      sizeof attributes, DescriptorFor(L"D:P(A;OICI;FA;;;"), FALSE};
  return &attributes;
}

bool IsOwn(HANDLE file) {
  PSID owner = nullptr;
  PSECURITY_DESCRIPTOR descriptor = nullptr;
  if (GetSecurityInfo(file, SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION, &owner,
                      nullptr, nullptr, nullptr,
                      &descriptor) != ERROR_SUCCESS) {
    return false;
  }
  const bool own =
      owner != nullptr && (EqualSid(owner, UserSid().get()) ||
                           EqualSid(owner, AdministratorsSid().get()));
  LocalFree(descriptor);
  return own;
}

Handle OrdinaryToken() {
  HANDLE own = nullptr;
  if (!OpenProcessToken(GetCurrentProcess(), TOKEN_ALL_ACCESS, &own)) return {};
  Sid administrators = AdministratorsSid();
  SID_AND_ATTRIBUTES dropped = {administrators.get(), 0};
  HANDLE made = nullptr;
  if (!CreateRestrictedToken(Own(own).get(), DISABLE_MAX_PRIVILEGE, 1, &dropped,
                             0, nullptr, 0, nullptr, &made)) {
    return {};
  }
  Handle token = Own(made);
  // What an administrator's process makes, itself included, is open to that
  // group alone, and so would be closed to this one.
  static const PSECURITY_DESCRIPTOR defaults =
      DescriptorFor(L"D:(A;;GA;;;SY)(A;;GA;;;");
  TOKEN_DEFAULT_DACL rules{};
  BOOL ignored = FALSE;
  GetSecurityDescriptorDacl(defaults, &ignored, &rules.DefaultDacl, &ignored);
  if (!SetTokenInformation(made, TokenDefaultDacl, &rules, sizeof rules)) {
    return {};
  }
  return token;
}

}  // namespace gfxdepot
