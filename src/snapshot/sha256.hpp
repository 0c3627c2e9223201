#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace berth::snapshot {

class Sha256 {
 public:
  Sha256();

  void add(std::string_view bytes);
  // The 32 bytes. Once, last.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string sha256_of(std::string_view bytes);

}  // namespace berth::snapshot
