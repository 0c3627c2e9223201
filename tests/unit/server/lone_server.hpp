#pragma once

#include "peers/directory.hpp"

namespace berth::server {

class LoneServer final : public peers::Directory {
 public:
  std::vector<peers::Listing> list() const override { return {{.leads = true}}; }
  std::string obstacle() const override { return ""; }
  void join(const std::string& /*address*/, Done done) override { done({}); }
  void remove(const std::string& /*id*/, bool /*forget*/, Done done) override { done({}); }
  void send(const std::string& /*id*/, Request /*request*/,
            std::shared_ptr<Responder> /*responder*/) override {}
};

}  // namespace berth::server
