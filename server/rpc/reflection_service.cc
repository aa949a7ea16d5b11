#include "server/rpc/reflection_service.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>

#include <algorithm>

#include "server/rpc/grpc/reflection/v1alpha/reflection.pb.h"

namespace gfxdepot::server {
namespace {

using google::protobuf::FileDescriptor;
using Request = grpc::reflection::v1alpha::ServerReflectionRequest;
using Response = grpc::reflection::v1alpha::ServerReflectionResponse;

// The file, and all that it imports.
void Describe(const FileDescriptor* file, Response& response) {
  std::vector<const FileDescriptor*> files = {file};
  for (size_t next = 0; next < files.size(); ++next) {
    google::protobuf::FileDescriptorProto description;
    files[next]->CopyTo(&description);
    response.mutable_file_descriptor_response()->add_file_descriptor_proto(
        description.SerializeAsString());
    for (int i = 0; i < files[next]->dependency_count(); ++i) {
      const FileDescriptor* import = files[next]->dependency(i);
      if (std::ranges::count(files, import) == 0) files.push_back(import);
    }
  }
}

// No message of this API has extensions.
Response AnswerTo(const Request& request,
                  const std::vector<std::string>& services) {
  const auto& pool = *google::protobuf::DescriptorPool::generated_pool();
  const FileDescriptor* const file =
      request.has_file_by_filename()
          ? pool.FindFileByName(request.file_by_filename())
          : pool.FindFileContainingSymbol(request.file_containing_symbol());
  const std::string& type = request.all_extension_numbers_of_type();
  Response response;
  response.set_valid_host(request.host());
  *response.mutable_original_request() = request;
  if (file != nullptr) {
    Describe(file, response);
  } else if (request.has_list_services()) {
    for (const std::string& name : services) {
      response.mutable_list_services_response()->add_service()->set_name(name);
    }
  } else if (pool.FindMessageTypeByName(type) != nullptr) {
    response.mutable_all_extension_numbers_response()->set_base_type_name(type);
  } else {
    response.mutable_error_response()->set_error_code(grpc::NOT_FOUND);
    response.mutable_error_response()->set_error_message("it is not known");
  }
  return response;
}

class Reflection final : public Rpc {
 public:
  Reflection(const Setting& setting, const std::vector<std::string>& services)
      : Rpc(setting), services_(services) {}

 private:
  void OnRequest() override {
    Request request;
    if (const absl::Status read = Parse(request); !read.ok()) return End(read);
    message_ = Serialize(AnswerTo(request, services_));
    StartWrite(&message_);
  }

  void OnWriteDone(bool ok) override {
    ok ? ReadRequest() : End(absl::CancelledError());
  }

  void OnLastRequestPast() override { End(absl::OkStatus()); }

  const std::vector<std::string>& services_;
  grpc::ByteBuffer message_;
};

}  // namespace

Rpc* NewReflection(const Rpc::Setting& setting,
                   const std::vector<std::string>& services) {
  return new Reflection(setting, services);
}

}  // namespace gfxdepot::server
