#include "os/registry_windows.h"

#include <windows.h>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "os/calls_windows.h"

namespace gfxdepot {
namespace {

HKEY TopOf(const RegistryValue& value) {
  return value.hive == RegistryValue::Hive::kUser ? HKEY_CURRENT_USER
                                                  : HKEY_LOCAL_MACHINE;
}

LSTATUS Get(const RegistryValue& value, DWORD type, void* data, DWORD* size) {
  return RegGetValueW(TopOf(value), Wide(value.key).c_str(),
                      Wide(value.name).c_str(), type, nullptr, data, size);
}

absl::Status Outcome(LSTATUS result, const RegistryValue& value) {
  if (result == ERROR_SUCCESS) return absl::OkStatus();
  const std::string what = absl::StrCat("cannot change ", value.key, "\\",
                                        value.name, " in the registry");
  SetLastError(result);
  return SystemError(what);
}

RegistryValue PlaceOfVariable(const std::string& name) {
  return {RegistryValue::Hive::kUser, "Environment", name};
}

}  // namespace

std::optional<std::string> RegistryValue::Text() const {
  // As long as a command line can be.
  std::wstring text(32768, L'\0');
  DWORD size = text.size() * sizeof(wchar_t);
  if (Get(*this, RRF_RT_REG_SZ, text.data(), &size) != ERROR_SUCCESS) {
    return std::nullopt;
  }
  text.resize(text.find(L'\0'));
  return Narrow(text);
}

std::optional<uint32_t> RegistryValue::Number() const {
  uint32_t number = 0;
  DWORD size = sizeof number;
  if (Get(*this, RRF_RT_REG_DWORD, &number, &size) != ERROR_SUCCESS) {
    return std::nullopt;
  }
  return number;
}

absl::Status RegistryValue::Set(const std::string& text) const {
  const std::wstring wide = Wide(text);
  return Outcome(RegSetKeyValueW(TopOf(*this), Wide(key).c_str(),
                                 Wide(name).c_str(), REG_SZ, wide.c_str(),
                                 (wide.size() + 1) * sizeof(wchar_t)),
                 *this);
}

absl::Status RegistryValue::Remove() const {
  const LSTATUS result =
      RegDeleteKeyValueW(TopOf(*this), Wide(key).c_str(), Wide(name).c_str());
  return Outcome(result == ERROR_FILE_NOT_FOUND ? ERROR_SUCCESS : result,
                 *this);
}

absl::Status SetUserVariable(const std::string& name,
                             const std::optional<std::string>& value) {
  const RegistryValue place = PlaceOfVariable(name);
  RETURN_IF_ERROR(value ? place.Set(*value) : place.Remove());
  // The desktop reads its variables again when it hears this.
  SendMessageTimeoutW(HWND_BROADCAST, WM_SETTINGCHANGE, 0,
                      reinterpret_cast<LPARAM>(L"Environment"),
                      SMTO_ABORTIFHUNG, 1000, nullptr);
  return absl::OkStatus();
}

std::optional<std::string> UserVariable(const std::string& name) {
  return PlaceOfVariable(name).Text();
}

}  // namespace gfxdepot
