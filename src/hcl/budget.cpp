#include "hcl/budget.hpp"

#include <utility>

namespace berth::hcl {
namespace {

Error too_much_text() {
  return make_error(ErrorKind::too_large, "the value is larger than the limit of {} MiB",
                    max_value_bytes >> 20);
}

}  // namespace

Status Budget::refuse(Error error) {
  if (status_) status_ = std::move(error);
  return status_;
}

Status Budget::spend(uint64_t work) {
  if (work > left_) {
    return refuse(
        make_error(ErrorKind::too_large, "evaluation takes more than the limit of {} steps", max_work));
  }
  left_ -= work;
  return status_;
}

Status Budget::spend_bytes(uint64_t bytes) {
  return bytes > max_value_bytes ? refuse(too_much_text()) : spend(bytes / bytes_per_work);
}

Status Budget::spend_on(const Value& value) {
  return spend(value.element_count() + value.byte_count() / bytes_per_work);
}

Status Budget::spend_block() {
  if (++blocks_ <= max_dynamic_blocks) return spend(1);
  return refuse(make_error(ErrorKind::too_large, "dynamic blocks generate more than the limit of {} blocks",
                           max_dynamic_blocks));
}

Status Budget::admit(const Value& value) {
  if (value.type().depth() > max_nesting) {
    return refuse(make_error(ErrorKind::too_large, "the value is nested deeper than the limit of {} levels",
                             max_nesting));
  }
  if (value.element_count() > max_value_elements) {
    return refuse(make_error(ErrorKind::too_large, "the value has more than the limit of {} elements",
                             max_value_elements));
  }
  return value.byte_count() > max_value_bytes ? refuse(too_much_text()) : status_;
}

}  // namespace berth::hcl
