#include "tests/dashboard/http.h"

#include <curl/curl.h>

#include <memory>

#include "absl/strings/ascii.h"

namespace gfxdepot::tests {
namespace {

size_t Append(char* data, size_t, size_t size, void* body) {
  static_cast<std::string*>(body)->append(data, size);
  return size;
}

}  // namespace

HttpResponse Http(const HttpRequest& request) {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(
      curl_easy_init(), curl_easy_cleanup);
  CURL* curl = handle.get();
  HttpResponse response;
  curl_slist* headers = nullptr;
  for (const std::string& header : request.headers) {
    headers = curl_slist_append(headers, header.c_str());
  }
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROXY, "");
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Append);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &response.body);
  if (request.body.has_value()) {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE,
                     static_cast<curl_off_t>(request.body->size()));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body->data());
  }
  for (const auto& [option, file] :
       {std::pair(CURLOPT_CAINFO, request.ca),
        std::pair(CURLOPT_SSLCERT, request.certificate),
        std::pair(CURLOPT_SSLKEY, request.key)}) {
    if (!file.empty()) curl_easy_setopt(curl, option, file.c_str());
  }
  const CURLcode result = curl_easy_perform(curl);
  curl_slist_free_all(headers);
  if (result != CURLE_OK) return {0, {}, curl_easy_strerror(result)};
  int64_t status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  response.status = status;
  for (curl_header* header = nullptr;
       (header = curl_easy_nextheader(curl, CURLH_HEADER, -1, header));) {
    response.headers[absl::AsciiStrToLower(header->name)] = header->value;
  }
  return response;
}

std::string UrlEncode(const std::string& text) {
  const std::unique_ptr<char, decltype(&curl_free)> encoded(
      curl_easy_escape(nullptr, text.data(), text.size()), curl_free);
  return encoded.get();
}

}  // namespace gfxdepot::tests
