#pragma once

#include <compare>
#include <string>
#include <utility>
#include <vector>

// What a template wants to know. This library only words the question and reads the answer.
namespace berth::tmpl {

enum class Source {
  cluster,            // GET `path` from Berth's API, in the task's namespace unless `parameters` name one.
  consul,             // GET `path` from Consul's API.
  file,               // The content of the file at `path`.
  vault_read,         // For Vault, `path` is as the template wrote it: no "/v1/", no "data/" added.
  vault_list,         //
  vault_write,        // With `body`.
  vault_certificate,  // Likewise, and kept until the certificate nears its end.
};

// Equal queries have equal answers, so functions that need the same data ask the same.
struct Query {
  Source source = Source::cluster;
  std::string path;                                             // Not escaped.
  std::vector<std::pair<std::string, std::string>> parameters;  // Not escaped. Sorted.
  std::string body;                                             // JSON with sorted keys. May be secret.
  auto operator<=>(const Query&) const = default;
};

struct Answer {
  bool found = false;  // False after a 404, or for a file that is not there.
  std::string body;    // As it was served.
  bool operator==(const Answer&) const = default;
};

}  // namespace berth::tmpl
