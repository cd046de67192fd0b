/* HDFS, through WebHDFS. An upload is a hidden file that is appended to, and then renamed. */
#include <json.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

#include "column/args.h"
#include "storage/remote/http.h"

enum { HTTP_PORT = 9870, HTTPS_PORT = 9871, MAX_DEPTH = 100 };

typedef struct webhdfs {
    pl_client client;
    pl_bytes base;     /* up to where a path goes */
    pl_bytes identity; /* the parameters that say who asks */
} webhdfs;

static void destroy_webhdfs(void *object)
{
    webhdfs *self = object;
    pl_free(self->base.at);
    pl_free(self->identity.at);
    pl_client_drop(self);
}

static void put_json(json_object **object)
{
    json_object_put(*object);
}
#define JSON(name) __attribute__((cleanup(put_json))) json_object *name = NULL

static json_object *member(json_object *object, const char *pointer)
{
    json_object *found = NULL;
    return object && json_pointer_get(object, pointer, &found) == 0 ? found : NULL;
}

static plait_status send(const webhdfs *self, const char *key, const char *query,
                         pl_request request, pl_response *response, plait_error *err)
{
    PL_AUTO_FREE pl_bytes url = {0};
    pl_bytes_printf(&url, "%s", self->base.at);
    pl_url_escape(key, true, &url);
    pl_bytes_printf(&url, "?op=%s%s", query, self->identity.at);
    PL_TRY(pl_bytes_check(&url, err));
    request.url = url.at;
    PL_TRY(pl_http(&self->client, &request, response, err));
    JSON(answer);
    answer = response->status >= 300 ? json_tokener_parse(response->body.at) : NULL;
    return pl_http_check(response,
                         json_object_get_string(member(answer, "/RemoteException/exception")), err);
}

/* Leaves `*out` NULL if there is no such path. */
static plait_status ask(const webhdfs *self, const char *key, const char *query, json_object **out,
                        plait_error *err)
{
    PL_AUTO_FREE pl_response response = {0};
    plait_status status = send(self, key, query, (pl_request){0}, &response, err);
    if (status != PLAIT_OK)
        return status == PLAIT_NOT_FOUND ? PLAIT_OK : status;
    *out = json_tokener_parse(response.body.at);
    return *out ? PLAIT_OK : pl_fail(err, PLAIT_IO, "the server does not speak WebHDFS");
}

static bool is_a(json_object *status, const char *type)
{
    const char *own = json_object_get_string(member(status, "/type"));
    return own && strcmp(own, type) == 0;
}

static plait_status give(json_object *status, const char *key, pl_lister *to, plait_error *err)
{
    uint64_t size = json_object_get_uint64(member(status, "/length"));
    char version[48];
    (void)snprintf(version, sizeof version, "%" PRIu64 " %" PRId64, size,
                   json_object_get_int64(member(status, "/modificationTime")));
    return is_a(status, "FILE") ? to->take(to, &(pl_entry){key, size, version}, err) : PLAIT_OK;
}

static plait_status stat_key(pl_service *service, const char *key, pl_lister *to, plait_error *err)
{
    JSON(answer);
    PL_TRY(ask((webhdfs *)service, key, "GETFILESTATUS", &answer, err));
    return give(member(answer, "/FileStatus"), key, to, err);
}

static plait_status list_below(const webhdfs *self, const char *folder, const char *start,
                               int depth, pl_lister *to, plait_error *err)
{
    if (depth > MAX_DEPTH)
        return pl_fail(err, PLAIT_IO, "folders are nested more than %d deep", MAX_DEPTH);
    PL_AUTO_FREE pl_bytes query = {0};
    pl_bytes_printf(&query, "LISTSTATUS_BATCH");
    for (bool more = true; more;) {
        JSON(answer);
        PL_TRY(pl_bytes_check(&query, err));
        PL_TRY(ask(self, folder, query.at, &answer, err));
        json_object *page =
            member(answer, "/DirectoryListing/partialListing/FileStatuses/FileStatus");
        size_t count =
            json_object_is_type(page, json_type_array) ? json_object_array_length(page) : 0;
        more = count && json_object_get_int64(member(answer, "/DirectoryListing/remainingEntries"));
        for (size_t i = 0; i < count; i++) {
            json_object *status = json_object_array_get_idx(page, i);
            const char *name = json_object_get_string(member(status, "/pathSuffix"));
            if (!name || !*name)
                return PLAIT_OK; /* it is a file, and no folder */
            query.count = 0;
            pl_bytes_printf(&query, "LISTSTATUS_BATCH&startAfter=");
            pl_url_escape(name, false, &query);
            PL_AUTO_FREE pl_bytes key = {0};
            bool is_folder = is_a(status, "DIRECTORY");
            pl_bytes_printf(&key, "%s%s%s", folder, name, is_folder ? "/" : "");
            PL_TRY(pl_bytes_check(&key, err));
            if (strncmp(name, start, strlen(start)) == 0)
                PL_TRY(is_folder ? list_below(self, key.at, "", depth + 1, to, err)
                                 : give(status, key.at, to, err));
        }
    }
    return PLAIT_OK;
}

static plait_status list(pl_service *service, const char *folder, const char *start, pl_lister *to,
                         plait_error *err)
{
    return list_below((webhdfs *)service, folder, start, 0, to, err);
}

typedef struct comparer {
    pl_lister lister;
    const char *version;
    bool same;
} comparer;

static plait_status compare(pl_lister *lister, const pl_entry *entry, plait_error *err)
{
    comparer *self = (comparer *)lister;
    self->same = strcmp(entry->version, self->version) == 0;
    return PLAIT_OK;
}

/* The data comes with no version, so that is asked for afterwards. */
static plait_status read_range(pl_service *service, const pl_entry *entry, uint64_t offset,
                               size_t size, void *into, plait_error *err)
{
    char query[80];
    (void)snprintf(query, sizeof query, "OPEN&offset=%" PRIu64 "&length=%zu", offset, size);
    PL_AUTO_FREE pl_response response = {0};
    PL_TRY(send((webhdfs *)service, entry->key, query, (pl_request){.into = into, .room = size},
                &response, err));
    comparer now = {{compare}, entry->version};
    PL_TRY(stat_key(service, entry->key, &now.lister, err));
    return now.same && response.received == size ? PLAIT_OK : pl_changed(err);
}

static plait_status change(pl_service *service, const char *method, const char *key,
                           const char *query, pl_span body, plait_error *err)
{
    PL_AUTO_FREE pl_response response = {0};
    return send((webhdfs *)service, key, query,
                (pl_request){.method = method, .body = body, .asks_where = body.count > 0},
                &response, err);
}

static const pl_span nothing = {""};

static plait_status begin(pl_service *service, const char *key, plait_value **upload,
                          plait_error *err)
{
    uint64_t random;
    if (getrandom(&random, sizeof random, 0) != sizeof random)
        return pl_fail(err, PLAIT_IO, "no random name for a hidden file: %m");
    const char *slash = strrchr(key, '/');
    PL_AUTO_FREE pl_bytes hidden = {0};
    pl_bytes_printf(&hidden, "%.*s.plait-%016" PRIx64, slash ? (int)(slash + 1 - key) : 0, key,
                    random);
    PL_TRY(pl_bytes_check(&hidden, err));
    PL_TRY(plait_build(upload, err, "s", hidden.at));
    return change(service, "PUT", hidden.at, "CREATE&overwrite=true", nothing, err);
}

/* A part's receipt is its size. */
static plait_status put(pl_service *service, const char *key, const plait_value *upload,
                        size_t part, pl_span bytes, plait_value **receipt, plait_error *err)
{
    if (bytes.count)
        PL_TRY(change(service, "POST", upload->text, "APPEND", bytes, err));
    return plait_build(receipt, err, "z", bytes.count);
}

static plait_status remove_key(pl_service *service, const char *key, plait_error *err)
{
    return change(service, "DELETE", key, "DELETE", (pl_span){0}, err);
}

static plait_status end_upload(pl_service *service, const char *key, const plait_value *upload,
                               const plait_value *receipts, bool replaces, plait_error *err)
{
    if (!receipts)
        return remove_key(service, upload->text, err);
    /* An append that was tried again may have been applied twice. */
    JSON(answer);
    PL_TRY(ask((webhdfs *)service, upload->text, "GETFILESTATUS", &answer, err));
    int64_t surplus = json_object_get_int64(member(answer, "/FileStatus/length"));
    for (size_t i = 0; i < receipts->count; i++)
        surplus -= receipts->items[i]->integer;
    if (surplus)
        return pl_fail(err, PLAIT_IO, "the server stored other bytes than were sent");
    PL_AUTO_FREE pl_bytes query = {0};
    pl_bytes_printf(&query, "RENAME%s&destination=/", replaces ? "&renameoptions=OVERWRITE" : "");
    pl_url_escape(key, true, &query);
    PL_TRY(pl_bytes_check(&query, err));
    PL_AUTO_FREE pl_response response = {0};
    PL_TRY(send((webhdfs *)service, upload->text, query.at,
                (pl_request){.method = "PUT", .body = nothing}, &response, err));
    /* Without the option, or from a gateway that ignores it, a taken name gives {"boolean": false}.
     */
    return strstr(response.body.at, "false")
               ? pl_fail(err, PLAIT_IO, "the server refused to put the new file in place")
               : PLAIT_OK;
}

static plait_status identify(webhdfs *self, const plait_value *options, plait_error *err)
{
    const char *user = getenv("HADOOP_USER_NAME"), *token = NULL;
    PL_TRY(pl_arg_text(options, "user", &user, err));
    if (pl_arg_text(options, "token", &token, NULL) != PLAIT_OK)
        return pl_fail(err, PLAIT_TYPE, "token must be text");
    pl_bytes_printf(&self->identity, "%s", token ? "&delegation=" : user ? "&user.name=" : "");
    pl_url_escape(token ? token : user ? user : "", false, &self->identity);
    return pl_bytes_check(&self->identity, err);
}

plait_status pl_webhdfs_open(const char *url, const plait_value *options, pl_service **out,
                             const char **key, plait_error *err)
{
    static const pl_service_class class_ = {stat_key, list,       read_range, begin,
                                            put,      end_upload, remove_key};
    PL_TRY(pl_args_check(options, "user token port use_https", "storage_options", err));
    const char *host = strstr(url, "://") + 3, *end = host + strcspn(host, "/");
    if (host == end || memchr(host, '@', (size_t)(end - host)))
        return pl_fail(err, PLAIT_INVALID,
                       "an HDFS path is hdfs://host/path or hdfs://host:port/path");
    const char *colon = end[-1] == ']' ? NULL : memrchr(host, ':', (size_t)(end - host));
    bool secure = *url == 's';
    PL_TRY(pl_arg_bool(options, "use_https", &secure, err));
    int64_t port = colon ? strtol(colon + 1, NULL, 10) : 0;
    /* These two are the usual ports of HDFS's own protocol, which paths often name. */
    if (!port || (*url == 'h' && (port == 8020 || port == 9000)))
        port = secure ? HTTPS_PORT : HTTP_PORT;
    PL_TRY(pl_arg_int(options, "port", &port, err));

    PL_AUTO webhdfs *self = NULL;
    PL_TRY(PL_REF_NEW(&self, destroy_webhdfs, err));
    pl_service *service = &self->client.service;
    service->class_ = &class_;
    pl_bytes_printf(&service->root, "%.*s/", (int)(end - url), url);
    pl_bytes_printf(&self->base, "http%s://%.*s:%" PRId64 "/webhdfs/v1/", secure ? "s" : "",
                    (int)((colon ? colon : end) - host), host, port);
    PL_TRY(pl_bytes_check(&service->root, err));
    PL_TRY(pl_bytes_check(&self->base, err));
    PL_TRY(identify(self, options, err));
    PL_AUTO plait_value *header = NULL;
    PL_TRY(plait_build(&header, err, "s", "Content-Type: application/octet-stream"));
    PL_TRY(pl_values_add(&self->client.headers, header, err));
    *key = end + (*end == '/');
    *out = &PL_MOVE(self)->client.service;
    return PLAIT_OK;
}
