/* Requests over HTTP, with certificates verified, connections reused, and bounded retries. */
#pragma once

#include "storage/remote/remote.h"
#include "storage/spool.h"

/* What starts the services that speak HTTP. Their destructors call pl_client_drop(). */
typedef struct pl_client {
    pl_service service;
    pl_values headers;     /* TEXTs sent with every request */
    bool has_secrets;      /* among those, so they follow no redirect to another server */
    pl_bytes signing;      /* libcurl's description of AWS signatures, if requests have them */
    pl_bytes user, secret; /* the keys for those */
    pl_bytes certificates; /* a file of authorities to trust instead of the system's */
} pl_client;

void pl_client_drop(void *client);

typedef struct pl_request {
    const char *method; /* NULL for GET */
    const char *url;
    pl_span body;
    const char *range;  /* such as "0-99", or NULL */
    const char *header; /* one more, or NULL */
    /* A body that comes with 200 or 206 goes to one of these, if given. One too large for `room`
     * is cut short. */
    char *into;
    size_t room;
    pl_copy *whole; /* only with 200 */
    bool
        asks_where; /* the body, which is not empty, goes only where the server then redirects to */
} pl_request;

/* Starts zeroed; PL_AUTO_FREE applies. */
typedef struct pl_response {
    pl_bytes body; /* unless it went elsewhere */
    long status;
    size_t received;
    uint64_t size;     /* of the whole object, or UINT64_MAX */
    char version[256]; /* its ETag, or else when it was modified */
    char region[64];   /* where S3 says that the bucket is */
} pl_response;

/* Fails only if no answer came. Messages never hold the URL, which may hold a secret. */
plait_status pl_http(const pl_client *client, const pl_request *request, pl_response *response,
                     plait_error *err);

/* PLAIT_OK for a success, and otherwise a failure with the status and `detail`, which may be NULL.
 */
plait_status pl_http_check(const pl_response *response, const char *detail, plait_error *err);

/* A request for part of an object, and the check that its answer is that part of `entry`. */
pl_request pl_range_request(const char *url, uint64_t offset, size_t size, void *into,
                            char range[static 48]);
plait_status pl_range_check(const pl_response *response, const pl_entry *entry, size_t size,
                            plait_error *err);

/* Appends `text` percent-encoded, keeping its slashes if it is a path. */
void pl_url_escape(const char *text, bool is_path, pl_bytes *out);
