#include "artifacts/http.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include <curl/curl.h>

#include "artifacts/shared_library.hpp"
#include "base/text.hpp"

namespace berth::artifacts {
namespace {

constexpr long max_redirects = 10;
constexpr long connect_seconds = 30;

struct Curl : SharedLibrary {
  Curl() : SharedLibrary("libcurl.so.4") {}
  BERTH_LIBRARY_FUNCTION(curl, easy_init);
  BERTH_LIBRARY_FUNCTION(curl, easy_cleanup);
  BERTH_LIBRARY_FUNCTION(curl, easy_setopt);
  BERTH_LIBRARY_FUNCTION(curl, easy_getinfo);
  BERTH_LIBRARY_FUNCTION(curl, easy_perform);
  BERTH_LIBRARY_FUNCTION(curl, easy_strerror);
  BERTH_LIBRARY_FUNCTION(curl, slist_append);
  BERTH_LIBRARY_FUNCTION(curl, slist_free_all);
};

struct Receiver {
  const std::function<Status(std::string_view)>& take;
  int64_t max_bytes = 0;
  int64_t bytes = 0;
  Status status;
};

size_t receive(char* data, size_t /*one*/, size_t size, void* context) {
  Receiver& receiver = *static_cast<Receiver*>(context);
  receiver.bytes += static_cast<int64_t>(size);
  const bool is_too_much = receiver.max_bytes > 0 && receiver.bytes > receiver.max_bytes;
  receiver.status =
      is_too_much ? Error{ErrorKind::too_large, "it is too large"} : receiver.take({data, size});
  return receiver.status ? size : 0;
}

// Across hosts, libcurl does not pass on a login, or an Authorization or Cookie header.
Status configure(const Curl& curl, CURL* handle, const Download& what) {
  bool accepted = true;
  const auto set = [&](CURLoption option, auto value) {
    accepted &= curl.easy_setopt(handle, option, value) == CURLE_OK;
  };
  set(CURLOPT_URL, what.url.c_str());
  // The options that take names came only with libcurl 7.85.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wdeprecated-declarations"
  set(CURLOPT_PROTOCOLS, long{CURLPROTO_HTTP | CURLPROTO_HTTPS});
  set(CURLOPT_REDIR_PROTOCOLS, long{CURLPROTO_HTTP | CURLPROTO_HTTPS});
#pragma clang diagnostic pop
  set(CURLOPT_FOLLOWLOCATION, 1L);
  set(CURLOPT_MAXREDIRS, max_redirects);
  set(CURLOPT_FAILONERROR, 1L);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_NETRC, long{CURL_NETRC_OPTIONAL});
  set(CURLOPT_USERAGENT, "berth");
  set(CURLOPT_CONNECTTIMEOUT, connect_seconds);
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(std::min<Duration>(what.timeout, 24h * 20) / 1ms));
  set(CURLOPT_MAXFILESIZE_LARGE, curl_off_t{what.max_bytes});
  set(CURLOPT_SSL_VERIFYPEER, what.insecure ? 0L : 1L);
  set(CURLOPT_SSL_VERIFYHOST, what.insecure ? 0L : 2L);
  if (const char* file = std::getenv("SSL_CERT_FILE")) set(CURLOPT_CAINFO, file);
  if (const char* directory = std::getenv("SSL_CERT_DIR")) set(CURLOPT_CAPATH, directory);
  return accepted ? Status() : failure("this node's libcurl refuses the URL or an option");
}

}  // namespace

Status download(const Download& what, const std::function<Status(std::string_view piece)>& take) {
  static const Curl curl;
  if (Status loaded = curl.status(); !loaded) return loaded;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(nullptr, curl.slist_free_all);
  for (const auto& [name, value] : what.headers) {
    const std::string line = value.empty() ? name + ";" : name + ": " + value;
    headers.reset(curl.slist_append(headers.release(), line.c_str()));
  }
  Receiver receiver{take, what.max_bytes};
  std::array<char, CURL_ERROR_SIZE> problem{};
  const std::unique_ptr<CURL, void (*)(CURL*)> handle(curl.easy_init(), curl.easy_cleanup);
  if (Status configured = configure(curl, handle.get(), what); !configured) return configured;
  curl.easy_setopt(handle.get(), CURLOPT_HTTPHEADER, headers.get());
  curl.easy_setopt(handle.get(), CURLOPT_ERRORBUFFER, problem.data());
  curl.easy_setopt(handle.get(), CURLOPT_WRITEFUNCTION, receive);
  curl.easy_setopt(handle.get(), CURLOPT_WRITEDATA, &receiver);

  const CURLcode code = curl.easy_perform(handle.get());
  long status = 0;
  curl.easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &status);
  if (!receiver.status) return receiver.status;
  if (code == CURLE_FILESIZE_EXCEEDED) return Error{ErrorKind::too_large, "it is too large"};
  if (code == CURLE_HTTP_RETURNED_ERROR || (code == CURLE_OK && status / 100 != 2)) {
    return failure("the server answered with status {}", status);
  }
  if (code == CURLE_OPERATION_TIMEDOUT && what.timeout > 0s) {
    return failure("{}; this node's http_read_timeout is {}", problem.data(), format_duration(what.timeout));
  }
  return code == CURLE_OK ? Status()
                          : failure("{}", problem[0] != '\0' ? problem.data() : curl.easy_strerror(code));
}

}  // namespace berth::artifacts
