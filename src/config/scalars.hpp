#pragma once

#include <cstdint>
#include <string>

#include "base/result.hpp"
#include "config/setting_types.hpp"
#include "hcl/value.hpp"

// HCL1's lenient conversions: `"4646"` is a number, `1` is true, and `5` is a string.
namespace berth::config {

Status read_scalar(const hcl::Value& value, std::string& into);
Status read_scalar(const hcl::Value& value, bool& into);
Status read_scalar(const hcl::Value& value, int64_t& into);
Status read_scalar(const hcl::Value& value, double& into);
Status read_scalar(const hcl::Value& value, Duration& into);
Status read_scalar(const hcl::Value& value, ByteSize& into);
Status read_scalar(const hcl::Value& value, Secret& into);
Status read_scalar(const hcl::Value& value, Strings& into);

}  // namespace berth::config
