openapi: 3.0.3
info:
  title: moonbox serve
  version: 0.1.0
  license: { name: MIT }
  description: |
    One listener carries the two APIs that E2B's SDKs call, and a few routes of moonbox's own.
    docs/serve.md has the limits and the differences from E2B's service.

    The routes tagged `process` and `filesystem` speak the Connect protocol with its JSON codec.
    Bytes are base64, and unknown fields are passed over. In a stream (`application/connect+json`)
    each message, the request's too, follows one flag byte and a four-byte big-endian length. A
    streamed response has status 200 even when it fails: its last message has flag 2 and is `{}` or
    `{"error": ConnectError}`. A sandbox that is gone or paused gives 502 with an `Error`.
servers:
  - url: http://127.0.0.1:7878
security: [{ apiKey: [] }, { bearer: [] }]
tags:
  - { name: sandboxes, description: E2B's control plane. A field that is not known is refused. }
  - { name: process, description: Commands and terminals. }
  - { name: filesystem, description: Files. Relative paths and `~` start at the user's home. }
  - { name: moonbox, description: What E2B's API lacks. }

paths:
  /health:
    get:
      tags: [moonbox]
      summary: Whether the server answers, or with E2b-Sandbox-Id or X-Access-Token whether that sandbox runs
      security: []
      parameters: [{ name: E2b-Sandbox-Id, in: header, schema: { type: string } }]
      responses:
        "200":
          description: The server answers.
          content: { application/json: { schema: { properties: { status: { enum: [ok] } } } } }
        "204": { description: The sandbox runs. }
        default: &refused { $ref: "#/components/responses/Refused" }
  /metrics:
    get:
      tags: [moonbox]
      summary: The server's figures, for Prometheus
      responses:
        "200": { description: The text format., content: { text/plain: { schema: { type: string } } } }
        default: *refused

  /v2/sandboxes:
    post: &create
      tags: [sandboxes]
      summary: Create a sandbox
      parameters:
        - name: Idempotency-Key
          in: header
          description: While a sandbox that was made with this key exists, that one is returned.
          schema: { type: string, maxLength: 255 }
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/NewSandbox" } } }
      responses:
        "201": &access { $ref: "#/components/responses/Access" }
        default: *refused
    get:
      tags: [sandboxes]
      summary: List sandboxes
      parameters:
        - { name: state, in: query, description: "`running`, `paused`, or both with a comma.", schema: { type: string } }
        - &metadata { name: metadata, in: query, description: "`key=value&...`, each escaped.", schema: { type: string } }
        - { name: template, in: query, schema: { type: string } }
        - { name: startedAfter, in: query, schema: { type: string, format: date-time } }
        - &order { name: order, in: query, schema: { enum: [asc, desc], default: desc } }
        - &limit { name: limit, in: query, schema: { type: integer, minimum: 1, default: 100 } }
        - &nextToken { name: nextToken, in: query, schema: { type: string } }
      responses: &listed
        "200":
          description: One page.
          headers: &paged { X-Next-Token: { description: Present while more remain., schema: { type: string } } }
          content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Listing" } } } }
        default: *refused
  /sandboxes:
    post: *create
    get:
      tags: [sandboxes]
      summary: List all sandboxes that run
      parameters: [*metadata]
      responses: *listed
  /sandboxes/{sandboxID}:
    parameters: &sandbox [{ $ref: "#/components/parameters/SandboxID" }]
    get:
      tags: [sandboxes]
      summary: Describe a sandbox
      responses:
        "200":
          description: The sandbox.
          content: { application/json: { schema: { $ref: "#/components/schemas/Detail" } } }
        default: *refused
    delete:
      tags: [sandboxes]
      summary: Destroy a sandbox and its files
      responses: &done
        "204": { description: Done. }
        default: *refused
  /v2/sandboxes/{sandboxID}/connect:
    parameters: *sandbox
    post: &connect
      tags: [sandboxes]
      summary: Get a sandbox's token, lengthen its timeout, and resume it if it is paused
      requestBody:
        content:
          application/json:
            schema:
              properties:
                timeout: &timeout { $ref: "#/components/schemas/Timeout" }
                memory: { type: boolean, description: With false a paused sandbox's processes are ended. }
      responses: { "200": *access, "201": *access, default: *refused }
  /sandboxes/{sandboxID}/connect:
    parameters: *sandbox
    post: *connect
  /sandboxes/{sandboxID}/timeout:
    parameters: *sandbox
    post:
      tags: [sandboxes]
      summary: Set how long the sandbox has from now
      requestBody:
        required: true
        content: { application/json: { schema: { required: [timeout], properties: { timeout: *timeout } } } }
      responses: *done
  /sandboxes/{sandboxID}/pause:
    parameters: *sandbox
    post:
      tags: [sandboxes]
      summary: Pause a sandbox; 409 if it is paused
      requestBody:
        content:
          application/json:
            schema: { properties: { memory: { type: boolean, description: With false its processes are ended. } } }
      responses: *done
  /sandboxes/{sandboxID}/network:
    parameters: *sandbox
    put:
      tags: [sandboxes]
      summary: Replace the narrowing of the definition's network policy; 403 beyond that policy
      requestBody:
        content:
          application/json:
            schema:
              allOf:
                - $ref: "#/components/schemas/Network"
                - properties: { allow_internet_access: { type: boolean } }
      responses: *done
  /sandboxes/{sandboxID}/metrics:
    parameters: *sandbox
    get:
      tags: [sandboxes]
      summary: What the sandbox has used, oldest first
      parameters:
        - { name: start, in: query, description: Unix seconds., schema: { type: integer } }
        - { name: end, in: query, description: Unix seconds., schema: { type: integer } }
      responses:
        "200":
          description: The samples.
          content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Sample" } } } }
        default: *refused
  /sandboxes/{sandboxID}/snapshots:
    parameters: *sandbox
    post:
      tags: [sandboxes]
      summary: Save the sandbox's files as a template
      requestBody:
        content:
          application/json:
            schema: { properties: { name: { type: string, maxLength: 128 }, memory: { enum: [false] } } }
      responses:
        "201":
          description: The snapshot.
          content: { application/json: { schema: { $ref: "#/components/schemas/Snapshot" } } }
        default: *refused
  /sandboxes/{sandboxID}/fork:
    parameters: *sandbox
    post:
      tags: [sandboxes]
      summary: Make sandboxes with this one's files and settings
      requestBody:
        content:
          application/json:
            schema: { properties: { timeout: *timeout, count: { type: integer, minimum: 1, maximum: 20 } } }
      responses:
        "201":
          description: A sandbox or an error for each.
          content:
            application/json:
              schema:
                type: array
                items:
                  properties:
                    sandbox: { $ref: "#/components/schemas/Access" }
                    error: { $ref: "#/components/schemas/Error" }
        default: *refused
  /snapshots:
    get:
      tags: [sandboxes]
      summary: List snapshots
      parameters:
        - { name: sandboxID, in: query, schema: { type: string } }
        - { name: name, in: query, schema: { type: string } }
        - *order
        - *limit
        - *nextToken
      responses:
        "200":
          description: One page.
          headers: *paged
          content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Snapshot" } } } }
        default: *refused
  /templates/{templateID}:
    parameters: [{ name: templateID, in: path, required: true, schema: { type: string } }]
    delete:
      tags: [sandboxes]
      summary: Delete a snapshot, by its id or name
      responses: *done

  /sandboxes/{sandboxID}/network/log:
    parameters: *sandbox
    get:
      tags: [moonbox]
      summary: What the network policy allowed and refused, oldest first
      parameters: [{ name: since, in: query, description: Unix milliseconds., schema: { type: integer } }]
      responses:
        "200":
          description: The decisions.
          content:
            application/json:
              schema:
                type: array
                items:
                  properties:
                    time: { type: integer, description: Unix milliseconds. }
                    decision: { enum: [allowed, refused, failed] }
                    kind: { enum: [lookup, tcp, udp, request, port] }
                    host: { type: string }
                    port: { type: integer }
                    method: { type: string }
                    path: { type: string }
                    rule: { type: string, description: The part of the policy that decided. }
                    reason: { type: string }
        default: *refused
  /tools:
    get:
      tags: [moonbox]
      summary: The agent tools, with the JSON schemas of their inputs and outputs
      responses:
        "200":
          description: The tools.
          content:
            application/json:
              schema:
                properties:
                  tools:
                    type: array
                    items:
                      properties:
                        name: { type: string }
                        description: { type: string }
                        inputSchema: { type: object }
                        outputSchema: { type: object }
        default: *refused
  /sandboxes/{sandboxID}/tools/{tool}:
    parameters:
      - $ref: "#/components/parameters/SandboxID"
      - { name: tool, in: path, required: true, schema: { enum: [bash, read_file, write_file, edit_file, glob, grep] } }
    post:
      tags: [moonbox]
      summary: Call an agent tool; its relative paths start at /workspace
      requestBody: { required: true, content: { application/json: { schema: { type: object } } } }
      responses:
        "200": { description: The tool's output., content: { application/json: { schema: { type: object } } } }
        default: *refused
  /sandboxes/{sandboxID}/ports:
    parameters: *sandbox
    post:
      tags: [moonbox]
      summary: Make a port of the sandbox reachable from the server's host
      requestBody:
        required: true
        content: { application/json: { schema: { required: [port], properties: { port: { type: integer } } } } }
      responses:
        "200":
          description: Its address.
          content: { application/json: { schema: { properties: { url: { type: string } } } } }
        default: *refused

  /files:
    parameters:
      - { name: path, in: query, schema: { type: string } }
      - { name: username, in: query, schema: { type: string } }
      - { name: signature_expiration, in: query, description: Unix seconds., schema: { type: integer } }
    get:
      tags: [filesystem]
      summary: Download a file
      security: &tokenOrSignature [{ sandboxId: [], accessToken: [] }, { signature: [] }]
      responses:
        "200":
          description: Its bytes.
          content: { application/octet-stream: { schema: &bytes { type: string, format: binary } } }
        default: *refused
    post:
      tags: [filesystem]
      summary: Upload files, with their parent folders
      description: |
        The body may have `Content-Encoding: gzip`. Each part of a form that is named `file` goes to
        `path`, or else to its filename. Headers `X-Metadata-KEY` become each file's metadata.
      security: *tokenOrSignature
      requestBody:
        content:
          application/octet-stream: { schema: *bytes }
          multipart/form-data: { schema: { properties: { file: { type: array, items: *bytes } } } }
      responses:
        "200":
          description: What was written.
          content:
            application/json:
              schema:
                type: array
                items:
                  properties:
                    name: { type: string }
                    path: { type: string }
                    type: { enum: [file] }
                    metadata: &strings { $ref: "#/components/schemas/Strings" }
        default: *refused

  /process.Process/Start:
    parameters: &streaming
      - $ref: "#/components/parameters/User"
      - name: Connect-Timeout-Ms
        in: header
        description: Ends the stream. On Start it also kills the process, which a dropped connection does not.
        schema: { type: integer }
      - { name: Keepalive-Ping-Interval, in: header, description: Seconds., schema: { type: integer, default: 90 } }
    post:
      tags: [process]
      summary: Start a process and stream its events
      security: &token [{ sandboxId: [], accessToken: [] }]
      requestBody:
        content:
          application/connect+json:
            schema:
              required: [process]
              properties:
                process: { $ref: "#/components/schemas/ProcessConfig" }
                pty: &terminal { $ref: "#/components/schemas/Terminal" }
                tag: { type: string }
                stdin: { type: boolean, default: true }
      responses: &events
        "200":
          description: A start, then data and keepalives, then an end.
          content: { application/connect+json: { schema: { $ref: "#/components/schemas/ProcessEvent" } } }
        default: *refused
  /process.Process/Connect:
    parameters: *streaming
    post:
      tags: [process]
      summary: Stream a process's events from now on
      description: The offsets are moonbox's own. Each replays that stream's journal from there.
      security: *token
      requestBody:
        content:
          application/connect+json:
            schema:
              required: [process]
              properties:
                process: &selector { $ref: "#/components/schemas/Selector" }
                stdoutOffset: { type: integer, minimum: 0 }
                stderrOffset: { type: integer, minimum: 0 }
      responses: *events
  /process.Process/List:
    post:
      tags: [process]
      summary: List the processes that run
      security: *token
      responses:
        "200":
          description: The processes.
          content:
            application/json:
              schema:
                properties:
                  processes:
                    type: array
                    items:
                      properties:
                        pid: { type: integer }
                        tag: { type: string }
                        config: { $ref: "#/components/schemas/ProcessConfig" }
        default: &failed { $ref: "#/components/responses/Failed" }
  /process.Process/SendInput:
    post:
      tags: [process]
      summary: Write to a process's input
      security: *token
      requestBody:
        content:
          application/json:
            schema: { properties: { process: *selector, input: &input { $ref: "#/components/schemas/Input" } } }
      responses: &empty
        "200": { description: Done., content: { application/json: { schema: { type: object } } } }
        default: *failed
  /process.Process/StreamInput:
    post:
      tags: [process]
      summary: Write to a process's input from a stream of a start, then data and keepalives
      security: *token
      requestBody:
        content:
          application/connect+json:
            schema:
              properties:
                start: { properties: { process: *selector } }
                data: { properties: { input: *input } }
                keepalive: { type: object }
      responses:
        "200": { description: One empty message., content: { application/connect+json: { schema: { type: object } } } }
        default: *refused
  /process.Process/CloseStdin:
    post:
      tags: [process]
      summary: End a process's input
      security: *token
      requestBody: { content: { application/json: { schema: { properties: { process: *selector } } } } }
      responses: *empty
  /process.Process/SendSignal:
    post:
      tags: [process]
      summary: Signal a process and all that it started
      security: *token
      requestBody:
        content:
          application/json:
            schema: { properties: { process: *selector, signal: { enum: [SIGNAL_SIGKILL, SIGNAL_SIGTERM] } } }
      responses: *empty
  /process.Process/Update:
    post:
      tags: [process]
      summary: Resize a terminal
      security: *token
      requestBody: { content: { application/json: { schema: { properties: { process: *selector, pty: *terminal } } } } }
      responses: *empty

  /filesystem.Filesystem/Stat:
    parameters: &user [{ $ref: "#/components/parameters/User" }]
    post:
      tags: [filesystem]
      summary: Describe a path; a link is not followed
      security: *token
      requestBody: &path { content: { application/json: { schema: { properties: { path: { type: string } } } } } }
      responses: &described
        "200":
          description: The entry.
          content: { application/json: { schema: { properties: { entry: &entry { $ref: "#/components/schemas/Entry" } } } } }
        default: *failed
  /filesystem.Filesystem/MakeDir:
    parameters: *user
    post:
      tags: [filesystem]
      summary: Make a folder and its parents; `already_exists` if it is there
      security: *token
      requestBody: *path
      responses: *described
  /filesystem.Filesystem/Move:
    parameters: *user
    post:
      tags: [filesystem]
      summary: Rename a path
      security: *token
      requestBody:
        content:
          application/json: { schema: { properties: { source: { type: string }, destination: { type: string } } } }
      responses: *described
  /filesystem.Filesystem/Remove:
    parameters: *user
    post:
      tags: [filesystem]
      summary: Remove a path and all below it; a missing one is fine
      security: *token
      requestBody: *path
      responses: *empty
  /filesystem.Filesystem/ListDir:
    parameters: *user
    post:
      tags: [filesystem]
      summary: List a folder, by name
      security: *token
      requestBody:
        content:
          application/json: { schema: { properties: { path: { type: string }, depth: { type: integer, default: 1 } } } }
      responses:
        "200":
          description: The entries.
          content: { application/json: { schema: { properties: { entries: { type: array, items: *entry } } } } }
        default: *failed
  /filesystem.Filesystem/WatchDir:
    parameters: *streaming
    post:
      tags: [filesystem]
      summary: Stream the changes in a folder
      security: *token
      requestBody: { content: { application/connect+json: { schema: &watch { $ref: "#/components/schemas/Watch" } } } }
      responses:
        "200":
          description: A start, then changes and keepalives.
          content:
            application/connect+json:
              schema:
                properties:
                  start: { type: object }
                  filesystem: &change { $ref: "#/components/schemas/Change" }
                  keepalive: { type: object }
        default: *refused
  /filesystem.Filesystem/CreateWatcher:
    parameters: *user
    post:
      tags: [filesystem]
      summary: Start to collect the changes in a folder
      security: *token
      requestBody: { content: { application/json: { schema: *watch } } }
      responses:
        "200":
          description: The watcher.
          content: &watcher { application/json: { schema: { properties: { watcherId: { type: string } } } } }
        default: *failed
  /filesystem.Filesystem/GetWatcherEvents:
    post:
      tags: [filesystem]
      summary: Take what a watcher has collected
      security: *token
      requestBody: { content: *watcher }
      responses:
        "200":
          description: The changes.
          content: { application/json: { schema: { properties: { events: { type: array, items: *change } } } } }
        default: *failed
  /filesystem.Filesystem/RemoveWatcher:
    post:
      tags: [filesystem]
      summary: End a watcher
      security: *token
      requestBody: { content: *watcher }
      responses: *empty

components:
  securitySchemes:
    apiKey: { type: apiKey, in: header, name: X-API-Key }
    bearer: { type: http, scheme: bearer, description: The same key. }
    sandboxId: { type: apiKey, in: header, name: E2b-Sandbox-Id, description: Without it the token names the sandbox. }
    accessToken: { type: apiKey, in: header, name: X-Access-Token, description: The sandbox's envdAccessToken. }
    signature:
      type: apiKey
      in: query
      name: signature
      description: |
        `v1_` and the unpadded base64 of the SHA-256 of `PATH:read:USERNAME:TOKEN`, with `write` for an
        upload, and with `:EXPIRATION` added where the query has one.
  parameters:
    SandboxID: { name: sandboxID, in: path, required: true, schema: { type: string } }
    User:
      name: Authorization
      in: header
      description: "`Basic` and the base64 of `USER:` picks the sandbox's user. It is no credential."
      schema: { type: string }
  responses:
    Refused:
      description: A refusal or a failure.
      content: { application/json: { schema: { $ref: "#/components/schemas/Error" } } }
    Failed:
      description: A refusal or a failure.
      content:
        application/json:
          schema: { oneOf: [{ $ref: "#/components/schemas/ConnectError" }, { $ref: "#/components/schemas/Error" }] }
    Access:
      description: The sandbox. From connect, 201 means that it was resumed.
      content: { application/json: { schema: { $ref: "#/components/schemas/Access" } } }
  schemas:
    Error:
      required: [code, message]
      properties: { code: { type: integer, description: The HTTP status. }, message: { type: string } }
    ConnectError:
      required: [code, message]
      properties: { code: { type: string, example: not_found }, message: { type: string } }
    Strings: { type: object, additionalProperties: { type: string } }
    Timeout: { type: integer, minimum: 0, maximum: 2147483647, default: 300, description: Seconds. }
    Network:
      properties:
        allowOut: { type: array, items: { type: string }, description: "Names, `*.names`, addresses and ranges. They beat denyOut." }
        denyOut: { type: array, items: { type: string }, description: Addresses and ranges. }
        rules:
          type: object
          description: Headers to set, by host name.
          additionalProperties:
            type: array
            items: { properties: { transform: { properties: { headers: *strings } } } }
    NewSandbox:
      required: [templateID]
      properties:
        templateID: { type: string, description: "`base`, the name of a --template, or a snapshot's id or name." }
        timeout: *timeout
        metadata: *strings
        envVars: *strings
        allow_internet_access: { type: boolean, description: True means the definition's policy. }
        network: { $ref: "#/components/schemas/Network" }
        autoPause: { type: boolean, description: The timeout pauses the sandbox and does not destroy it. }
        autoPauseMemory: { type: boolean, description: With false that pause ends its processes. }
        autoResume: { properties: { enabled: { type: boolean, description: Any use of the paused sandbox resumes it. } } }
        secure: { type: boolean, description: Changes nothing; every sandbox needs its token. }
    Identity:
      required: [sandboxID, templateID, clientID, envdVersion]
      properties:
        sandboxID: { type: string }
        templateID: { type: string }
        alias: { type: string, description: The template whose definition applies. }
        clientID: { type: string }
        envdVersion: { type: string }
    Access:
      allOf:
        - $ref: "#/components/schemas/Identity"
        - properties: { envdAccessToken: { type: string } }
    Listing:
      allOf:
        - $ref: "#/components/schemas/Identity"
        - properties:
            state: { enum: [running, paused] }
            startedAt: &time { type: string, format: date-time }
            endAt: *time
            metadata: *strings
            cpuCount: { type: integer, description: "The definition's limit, or else the host's size." }
            memoryMB: { type: integer, description: "The definition's limit, or else the host's size." }
            diskSizeMB: { type: integer, description: "Always 0, for no quota." }
    Detail:
      allOf:
        - $ref: "#/components/schemas/Listing"
        - properties:
            envdAccessToken: { type: string }
            allowInternetAccess: { type: boolean }
            network: { $ref: "#/components/schemas/Network" }
            lifecycle: { properties: { onTimeout: { enum: [kill, pause] }, autoResume: { type: boolean } } }
    Sample:
      properties:
        timestamp: *time
        timestampUnix: { type: integer }
        cpuCount: { type: integer }
        cpuUsedPct: { type: number, description: "Of all cores, since the sample before." }
        memUsed: { type: integer, description: Resident private bytes of its processes. }
        memCache: { type: integer, description: Resident bytes that they map from files or share. }
        memTotal: { type: integer }
        diskUsed: { type: integer, description: Of the whole file system that holds /workspace. }
        diskTotal: { type: integer }
    Snapshot:
      properties: { snapshotID: { type: string }, names: { type: array, items: { type: string } } }
    Selector:
      description: One of the two.
      properties: { pid: { type: integer }, tag: { type: string } }
    ProcessConfig:
      required: [cmd]
      properties:
        cmd: { type: string }
        args: { type: array, items: { type: string } }
        envs: *strings
        cwd: { type: string, description: "Default: the user's home." }
    Terminal:
      properties: { size: { properties: { cols: { type: integer }, rows: { type: integer } } } }
    Input:
      properties: { stdin: &base64 { type: string, format: byte }, pty: *base64 }
    ProcessEvent:
      properties:
        event:
          properties:
            start: { properties: { pid: { type: integer } } }
            data: { properties: { stdout: *base64, stderr: *base64, pty: *base64 } }
            keepalive: { type: object }
            end:
              properties:
                exitCode: { type: integer, description: -1 after a signal. }
                exited: { type: boolean }
                status: { type: string }
                error: { type: string }
    Entry:
      properties:
        name: { type: string }
        path: { type: string }
        type: { enum: [FILE_TYPE_FILE, FILE_TYPE_DIRECTORY, FILE_TYPE_SYMLINK] }
        size: { type: string, description: Bytes. }
        mode: { type: integer }
        permissions: { type: string, example: -rw-r--r-- }
        owner: { type: string }
        group: { type: string }
        modifiedTime: *time
        symlinkTarget: { type: string }
        metadata: *strings
    Watch:
      properties: { path: { type: string }, recursive: { type: boolean }, includeEntry: { type: boolean } }
    Change:
      properties:
        name: { type: string, description: Relative to the watched folder. }
        type: { enum: [EVENT_TYPE_CREATE, EVENT_TYPE_WRITE, EVENT_TYPE_REMOVE, EVENT_TYPE_RENAME, EVENT_TYPE_CHMOD] }
        entry: *entry
