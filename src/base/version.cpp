#include "base/version.hpp"

namespace berth {

std::string_view berth_version() {
  return BERTH_VERSION;
}

}  // namespace berth
