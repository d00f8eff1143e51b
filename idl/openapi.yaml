openapi: 3.0.3
info:
  title: Belfry
  version: "1"
  description: |
    A realtime notification gateway with a durable inbox. Backends publish
    events with an API key; clients read their inbox and stream it with a JWT.
    Names chosen by callers travel in the query or the body, never in a path.
    Every `GET` route but the streams also answers `HEAD`.
servers:
  - url: http://127.0.0.1:8080
tags:
  - { name: backend, description: Routes for backends. An unknown query parameter gets 400. }
  - { name: inbox, description: "One user's inbox, for that user's token, or for an API key with `user`." }
  - { name: stream, description: "The inbox's frames, for that user's token." }
  - { name: probe, description: Health checks. They need no credentials. }

paths:
  /v1/events:
    post:
      operationId: PublishEvent
      tags: [backend]
      summary: Publishes one event, or one CloudEvent 1.0.
      description: |
        With `ce-` headers the request is a CloudEvent in binary mode, and its
        body, of any type, is the event's `data`. A body of the type
        `application/cloudevents-batch+json` is handled and answered as by
        `POST /v1/events/batch`.
      security: [{ apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
        - $ref: "#/components/parameters/Traceparent"
        - $ref: "#/components/parameters/Tracestate"
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Event" } } }
      responses:
        "200": { $ref: "#/components/responses/Published" }
        "201": { $ref: "#/components/responses/Published" }
        "202": { $ref: "#/components/responses/Published" }
        default: { $ref: "#/components/responses/Failure" }
    get:
      operationId: GetEvent
      tags: [backend]
      summary: Reports an event's status and receipts.
      security: [{ apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/EventId"
        - $ref: "#/components/parameters/Tenant"
      responses:
        "200":
          description: The event's status.
          content: { application/json: { schema: { $ref: "#/components/schemas/EventReport" } } }
        default: { $ref: "#/components/responses/Failure" }
    patch:
      operationId: EditEvent
      tags: [backend]
      summary: Changes an event's content in every inbox, or moves its schedule.
      security: [{ apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/EventId"
        - $ref: "#/components/parameters/Tenant"
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/EventEdit" } } }
      responses:
        "204": { description: Edited. }
        default: { $ref: "#/components/responses/Failure" }
    delete:
      operationId: RetractEvent
      tags: [backend]
      summary: Retracts an event everywhere, even one that has not arrived yet.
      security: [{ apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/EventId"
        - $ref: "#/components/parameters/Tenant"
      responses:
        "204": { description: Retracted. }
        default: { $ref: "#/components/responses/Failure" }
  /v1/events/batch:
    post:
      operationId: PublishBatch
      tags: [backend]
      summary: Publishes up to 1,000 events in order. One bad event stops no other.
      description: The body may also be the array alone, as in `application/cloudevents-batch+json`.
      security: [{ apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
        - $ref: "#/components/parameters/Traceparent"
        - $ref: "#/components/parameters/Tracestate"
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Batch" } } }
      responses:
        "200":
          description: A result for each event, in the same order.
          content: { application/json: { schema: { $ref: "#/components/schemas/BatchResults" } } }
        default: { $ref: "#/components/responses/Failure" }
  /v1/topics/members:
    get:
      operationId: ListMembers
      tags: [backend]
      summary: Lists a topic's members.
      security: [{ apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/Topic"
        - $ref: "#/components/parameters/Tenant"
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 10000, default: 1000 } }
        - $ref: "#/components/parameters/Page"
      responses:
        "200":
          description: One page of members.
          content: { application/json: { schema: { $ref: "#/components/schemas/MemberPage" } } }
        default: { $ref: "#/components/responses/Failure" }
    post:
      operationId: ChangeMembers
      tags: [backend]
      summary: Adds users to a topic and removes users from it.
      security: [{ apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/Topic"
        - $ref: "#/components/parameters/Tenant"
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/MemberChange" } } }
      responses:
        "204": { description: Changed. }
        default: { $ref: "#/components/responses/Failure" }
  /v1/presence:
    get:
      operationId: GetPresence
      tags: [backend]
      summary: Counts users' open connections across all replicas.
      security: [{ apiKey: [] }]
      parameters:
        - { name: user, in: query, required: true, schema: { type: array, maxItems: 1000, items: { type: string } } }
        - $ref: "#/components/parameters/Tenant"
      responses:
        "200":
          description: Each user, in the order asked.
          content: { application/json: { schema: { $ref: "#/components/schemas/Presence" } } }
        default: { $ref: "#/components/responses/Failure" }
  /v1/users/topics:
    get:
      operationId: ListUserTopics
      x-extension: true
      tags: [backend]
      summary: Lists the topics of which a user is a member.
      security: [{ apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/RequiredUser"
        - $ref: "#/components/parameters/Tenant"
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 10000, default: 1000 } }
        - $ref: "#/components/parameters/Page"
      responses:
        "200":
          description: One page of topics.
          content: { application/json: { schema: { $ref: "#/components/schemas/TopicPage" } } }
        default: { $ref: "#/components/responses/Failure" }
  /v1/users/disconnect:
    post:
      operationId: DisconnectUser
      tags: [backend]
      summary: Closes a user's connections everywhere, and may revoke the user's tokens.
      security: [{ apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/RequiredUser"
        - $ref: "#/components/parameters/Tenant"
      requestBody:
        content: { application/json: { schema: { $ref: "#/components/schemas/Disconnect" } } }
      responses:
        "204": { description: Disconnected. }
        default: { $ref: "#/components/responses/Failure" }
  /v1/users:
    delete:
      operationId: EraseUser
      tags: [backend]
      summary: Erases all that is held for a user, except revocations.
      security: [{ apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/RequiredUser"
        - $ref: "#/components/parameters/Tenant"
      responses:
        "202": { description: Under way. Repeat the call until it answers 204. }
        "204": { description: Erased. }
        default: { $ref: "#/components/responses/Failure" }
  /v1/tenants:
    delete:
      operationId: EraseTenant
      tags: [backend]
      summary: Erases all that is held for a tenant, except revocations.
      security: [{ apiKey: [] }]
      parameters:
        - { name: tenant, in: query, required: true, schema: { type: string } }
      responses:
        "202": { description: Under way. Repeat the call until it answers 204. }
        "204": { description: Erased. }
        default: { $ref: "#/components/responses/Failure" }
  /v1/dead-letters:
    get:
      operationId: ListDeadLetters
      tags: [backend]
      summary: Lists the app's dead letters that have not been replayed, oldest first.
      security: [{ apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/TenantFilter"
        - { name: id, in: query, description: "Only the dead letter with this id, even if it was replayed.", schema: { type: string } }
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Page"
      responses:
        "200":
          description: One page of dead letters.
          content: { application/json: { schema: { $ref: "#/components/schemas/DeadLetterPage" } } }
        default: { $ref: "#/components/responses/Failure" }
  /v1/dead-letters/{id}/replay:
    post:
      operationId: ReplayDeadLetter
      tags: [backend]
      summary: Publishes a dead letter's event, or the corrected event in the body. Safe to repeat.
      security: [{ apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/DeadLetterId"
        - $ref: "#/components/parameters/TenantFilter"
      requestBody:
        content: { application/json: { schema: { $ref: "#/components/schemas/Event" } } }
      responses:
        "200": { $ref: "#/components/responses/Published" }
        "201": { $ref: "#/components/responses/Published" }
        "202": { $ref: "#/components/responses/Published" }
        default: { $ref: "#/components/responses/Failure" }
  /v1/dead-letters/{id}:
    delete:
      operationId: DeleteDeadLetter
      tags: [backend]
      summary: Deletes a dead letter.
      security: [{ apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/DeadLetterId"
        - $ref: "#/components/parameters/TenantFilter"
      responses:
        "204": { description: Deleted. }
        default: { $ref: "#/components/responses/Failure" }

  /v1/inbox:
    get:
      operationId: ListInbox
      tags: [inbox]
      summary: Lists items, newest first, with the cursor that continues the same snapshot.
      security: [{ token: [] }, { apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Page"
        - name: status
          in: query
          description: Only `archived`, `snoozed` and `all` show archived items.
          schema: { type: string, enum: [unread, read, archived, snoozed, all] }
        - name: category
          in: query
          description: Items in any of these categories, up to 20.
          # The Go models keep the field as one string, so the handler and the Go SDK deal with the values themselves.
          x-unbound: true
          schema: { type: array, items: { type: string }, x-go-type: string, x-go-type-skip-optional-pointer: false }
        - { name: type, in: query, schema: { type: string } }
        - { name: id, in: query, description: Item ids., schema: { type: array, maxItems: 1000, items: { type: string } } }
        - { name: peek, in: query, description: "Creates no inbox. The reply for one that does not exist has no `cursor`.", schema: { type: boolean, x-go-type-skip-optional-pointer: false } }
        - $ref: "#/components/parameters/App"
        - $ref: "#/components/parameters/Tenant"
        - $ref: "#/components/parameters/User"
      responses:
        "200":
          description: One page of items.
          content: { application/json: { schema: { $ref: "#/components/schemas/InboxPage" } } }
        default: { $ref: "#/components/responses/Failure" }
  /v1/inbox/counts:
    get:
      operationId: CountInbox
      tags: [inbox]
      summary: Counts unread and unseen items, less the archived ones.
      security: [{ token: [] }, { apiKey: [] }]
      parameters:
        - { name: by, in: query, schema: { type: string, enum: [category] } }
        - $ref: "#/components/parameters/App"
        - $ref: "#/components/parameters/Tenant"
        - $ref: "#/components/parameters/User"
      responses:
        "200":
          description: The exact counts.
          content: { application/json: { schema: { $ref: "#/components/schemas/Counts" } } }
        default: { $ref: "#/components/responses/Failure" }
  /v1/inbox/ack:
    post:
      operationId: AckInbox
      tags: [inbox]
      summary: Marks the items up to a cursor as delivered.
      security: [{ token: [] }, { apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/App"
        - $ref: "#/components/parameters/Tenant"
        - $ref: "#/components/parameters/User"
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Ack" } } }
      responses:
        "204": { description: Recorded. }
        default: { $ref: "#/components/responses/Failure" }
  /v1/inbox/choose:
    post:
      operationId: ChooseAction
      x-extension: true
      tags: [inbox]
      summary: Records one of an item's actions, and marks the item read.
      description: The first choice wins. The same one again gets 200, and another gets 409 `already_chosen`.
      security: [{ token: [] }, { apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/App"
        - $ref: "#/components/parameters/Tenant"
        - $ref: "#/components/parameters/User"
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Choice" } } }
      responses:
        "200":
          description: The item and the counts after the choice.
          content: { application/json: { schema: { $ref: "#/components/schemas/ChoiceResult" } } }
        default: { $ref: "#/components/responses/Failure" }
  /v1/inbox/click:
    post:
      operationId: ClickItems
      x-extension: true
      tags: [inbox]
      summary: Marks items read, and records that they were clicked.
      security: [{ token: [] }, { apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/App"
        - $ref: "#/components/parameters/Tenant"
        - $ref: "#/components/parameters/User"
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Click" } } }
      responses:
        "200":
          description: The counts after the change.
          content: { application/json: { schema: { $ref: "#/components/schemas/ActionResult" } } }
        default: { $ref: "#/components/responses/Failure" }
  /v1/inbox/snooze:
    post:
      operationId: SnoozeItems
      x-extension: true
      tags: [inbox]
      summary: Archives items until a time, when each returns as a new, unread item.
      security: [{ token: [] }, { apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/App"
        - $ref: "#/components/parameters/Tenant"
        - $ref: "#/components/parameters/User"
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Snooze" } } }
      responses:
        "200":
          description: The counts after the change.
          content: { application/json: { schema: { $ref: "#/components/schemas/ActionResult" } } }
        default: { $ref: "#/components/responses/Failure" }
  /v1/inbox/preferences:
    get:
      operationId: GetPreferences
      x-extension: true
      tags: [inbox]
      summary: Returns the user's preferences, and what there is to choose from.
      security: [{ token: [] }, { apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/App"
        - $ref: "#/components/parameters/Tenant"
        - $ref: "#/components/parameters/User"
      responses:
        "200": { $ref: "#/components/responses/Preferred" }
        default: { $ref: "#/components/responses/Failure" }
    patch:
      operationId: PatchPreferences
      x-extension: true
      tags: [inbox]
      summary: Changes the user's preferences on every device, by a JSON Merge Patch.
      security: [{ token: [] }, { apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/App"
        - $ref: "#/components/parameters/Tenant"
        - $ref: "#/components/parameters/User"
      requestBody:
        required: true
        content:
          application/json: { schema: { $ref: "#/components/schemas/PreferencesPatch" } }
          application/merge-patch+json: { schema: { $ref: "#/components/schemas/PreferencesPatch" } }
      responses:
        "200": { $ref: "#/components/responses/Preferred" }
        default: { $ref: "#/components/responses/Failure" }
  /v1/inbox/{action}:
    post:
      operationId: ActOnInbox
      tags: [inbox]
      summary: Changes the state of items on every device.
      security: [{ token: [] }, { apiKey: [] }]
      parameters:
        - { name: action, in: path, required: true, schema: { $ref: "#/components/schemas/Action" } }
        - $ref: "#/components/parameters/App"
        - $ref: "#/components/parameters/Tenant"
        - $ref: "#/components/parameters/User"
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Selection" } } }
      responses:
        "200":
          description: The counts after the change.
          content: { application/json: { schema: { $ref: "#/components/schemas/ActionResult" } } }
        default: { $ref: "#/components/responses/Failure" }

  /v1/ws:
    get:
      operationId: StreamWebSocket
      tags: [stream]
      summary: Streams a Frame per text message, and takes a ClientMessage.
      description: The token may also come as the subprotocols `belfry.v1, bearer.<jwt>`.
      security: [{ token: [] }, { queryToken: [] }]
      parameters:
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/App"
        - $ref: "#/components/parameters/Tenant"
        - $ref: "#/components/parameters/User"
      responses:
        "101": { description: "Upgraded. A bad token or a full cap then gets a `close` frame." }
        default: { $ref: "#/components/responses/Failure" }
  /v1/sse:
    get:
      operationId: StreamEvents
      tags: [stream]
      summary: Streams a Frame per unnamed server-sent event.
      security: [{ token: [] }, { queryToken: [] }]
      parameters:
        - $ref: "#/components/parameters/Cursor"
        - name: Last-Event-ID
          in: header
          description: Wins over `cursor`.
          schema: { type: string }
        - $ref: "#/components/parameters/App"
        - $ref: "#/components/parameters/Tenant"
        - $ref: "#/components/parameters/User"
      responses:
        "200":
          description: "The stream. A refusal worth retrying is a `retry:` line and a `close` frame."
          content: { text/event-stream: { schema: { type: string } } }
        default: { $ref: "#/components/responses/Failure" }
  /v1/poll:
    get:
      operationId: Poll
      tags: [stream]
      summary: Waits for frames after a cursor.
      security: [{ token: [] }, { queryToken: [] }]
      parameters:
        - $ref: "#/components/parameters/Cursor"
        - name: wait
          in: query
          description: Seconds to wait for a frame. More than 55 counts as 55.
          schema: { type: integer, minimum: 0, default: 25 }
        - $ref: "#/components/parameters/App"
        - $ref: "#/components/parameters/Tenant"
        - $ref: "#/components/parameters/User"
      responses:
        "200":
          description: At most 200 frames or 1 MiB.
          content: { application/json: { schema: { $ref: "#/components/schemas/PollResult" } } }
        default: { $ref: "#/components/responses/Failure" }

  /livez:
    get:
      operationId: Livez
      tags: [probe]
      summary: Answers while the process runs.
      responses:
        "200": { $ref: "#/components/responses/Probed" }
  /readyz:
    get:
      operationId: Readyz
      tags: [probe]
      summary: Fails while the store is unreachable, a required source is broken, or the replica drains.
      responses:
        "200": { $ref: "#/components/responses/Probed" }
        "503": { $ref: "#/components/responses/Probed" }

components:
  securitySchemes:
    apiKey: { type: http, scheme: bearer, description: An app's API key. }
    token: { type: http, scheme: bearer, bearerFormat: JWT, description: "A user's token, which may also come in the app's cookie." }
    queryToken: { type: apiKey, in: query, name: token, description: "A user's token, for callers that can set no header." }

  parameters:
    App: { name: app, in: query, description: The app of a token that names none., schema: { type: string } }
    Tenant: { name: tenant, in: query, description: "`default` if absent. With a token, it must agree with the token.", schema: { type: string } }
    TenantFilter: { name: tenant, in: query, description: Only this tenant's dead letters., schema: { type: string } }
    User: { name: user, in: query, description: "Required with an API key. With a token, it must agree with the token.", schema: { type: string } }
    RequiredUser: { name: user, in: query, required: true, schema: { type: string } }
    EventId: { name: id, in: query, required: true, schema: { type: string } }
    DeadLetterId: { name: id, in: path, required: true, schema: { type: string } }
    Topic: { name: topic, in: query, required: true, schema: { type: string } }
    Limit: { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 200, default: 50 } }
    Page: { name: page, in: query, description: The last reply's `next`., schema: { type: string } }
    Cursor:
      name: cursor
      in: query
      description: Resumes after this cursor. None starts from now; `0` starts from the oldest thing retained.
      schema: { type: string }
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: The id of an event that has none; in a batch, `<key>:<index>`.
      schema: { type: string }
    Traceparent:
      name: traceparent
      in: header
      description: The W3C trace context of an event that has none.
      schema: { type: string }
    Tracestate:
      name: tracestate
      in: header
      description: Goes with the `traceparent` header.
      schema: { type: string }

  responses:
    Published:
      description: 201 if stored; 202 if sent, scheduled or queued; 200 if the id was retracted.
      headers:
        Idempotent-Replayed: { description: "`true` on a repeat.", schema: { type: string } }
      content: { application/json: { schema: { $ref: "#/components/schemas/PublishResult" } } }
    Preferred:
      description: The whole of the user's preferences.
      content: { application/json: { schema: { $ref: "#/components/schemas/PreferencesResult" } } }
    Probed:
      description: The replica's state.
      content: { application/json: { schema: { $ref: "#/components/schemas/Health" } } }
    Failure:
      description: A refusal or a failure. 429 and 503 carry `Retry-After`.
      content: { application/json: { schema: { $ref: "#/components/schemas/ErrorEnvelope" } } }

  schemas:
    Payload:
      description: Any JSON. It comes out byte for byte, less the white space between tokens.
      x-go-type: json.RawMessage
      x-go-type-skip-optional-pointer: true
    Event:
      type: object
      description: Exactly one of `users`, `topic` and `everyone` names the recipients. `null` counts as absent.
      required: [type]
      additionalProperties: false
      properties:
        id: { type: string, minLength: 1, maxLength: 255, description: The idempotency key within the app and tenant. Printable ASCII. }
        type: { type: string, pattern: "^[A-Za-z0-9._:/-]{1,128}$" }
        tenant: { type: string }
        users: { type: array, minItems: 1, maxItems: 10000, items: { type: string }, description: A JSON integer stands for its digits. }
        topic: { type: string, pattern: "^[A-Za-z0-9._:/-]{1,128}$" }
        everyone: { type: boolean }
        title: { type: string }
        body: { type: string }
        url: { type: string }
        category: { type: string }
        data: { $ref: "#/components/schemas/Payload" }
        delivery: { $ref: "#/components/schemas/Delivery" }
        key: { type: string, description: Replaces the item of an earlier event with this key in each inbox. }
        deliver_at: { type: string, format: date-time }
        expires_at: { type: string, format: date-time }
        occurred_at: { type: string, format: date-time }
        schema_version: { type: integer, format: int64, minimum: 1 }
        traceparent: { type: string, description: W3C trace context. An invalid one is ignored. }
        tracestate: { type: string, description: Goes with a valid `traceparent`. }
        escalate: { $ref: "#/components/schemas/Escalation" }
        actor: { $ref: "#/components/schemas/Actor" }
        actions: { type: array, maxItems: 3, items: { $ref: "#/components/schemas/ItemAction" } }
        except: { type: array, maxItems: 1000, items: { type: string }, description: Users whom `topic` or `everyone` leaves out. }
        group_title:
          type: string
          description: With `key`, the item counts the unread ones that it replaces. Above 1, this is its title, with `{count}` filled in.
          example: "{count} new comments"
    Actor:
      type: object
      description: Who caused an event.
      additionalProperties: false
      properties:
        id: { type: string }
        name: { type: string }
        avatar_url: { type: string }
    ItemAction:
      type: object
      description: A button on an item.
      required: [id, label]
      additionalProperties: false
      properties:
        id: { type: string, description: Distinct within the event. }
        label: { type: string }
        url: { type: string }
        style: { $ref: "#/components/schemas/ActionStyle" }
        done: { type: string, description: The text shown once this action was chosen. }
    ActionStyle: { type: string, enum: [primary, danger] }
    Delivery: { type: string, enum: [durable, live] }
    Escalation:
      type: object
      required: [after]
      additionalProperties: false
      properties:
        after: { type: string, example: 10m }
        unless: { $ref: "#/components/schemas/Receipt" }
    Receipt: { type: string, enum: [delivered, seen, read] }
    EventEdit:
      type: object
      description: An absent field stays as it is; an empty string, object or array removes it.
      additionalProperties: false
      properties:
        title: { type: string }
        body: { type: string }
        url: { type: string }
        data: { $ref: "#/components/schemas/Payload" }
        actor: { $ref: "#/components/schemas/Actor" }
        actions: { type: array, maxItems: 3, items: { $ref: "#/components/schemas/ItemAction" } }
        deliver_at: { type: string, format: date-time, description: "Only while the event is scheduled, else 409. A time that has passed means now." }
    EventStatus: { type: string, enum: [stored, sent, scheduled, queued, retracted] }
    PublishResult:
      type: object
      required: [id, status]
      properties:
        id: { type: string }
        status: { $ref: "#/components/schemas/EventStatus" }
        recipients: { type: integer, description: Absent where it is not known yet. }
        replayed: { type: boolean, x-go-type-skip-optional-pointer: true }
        events: { type: integer, description: "On a dead letter's replay, how many events its message became." }
    Batch:
      type: object
      required: [events]
      additionalProperties: false
      properties:
        events: { type: array, maxItems: 1000, items: { $ref: "#/components/schemas/Event" } }
    BatchResult:
      type: object
      description: The reply to a single publish, or `error` alone.
      properties:
        id: { type: string, x-go-type-skip-optional-pointer: true }
        status: { $ref: "#/components/schemas/EventStatus" }
        recipients: { type: integer }
        replayed: { type: boolean, x-go-type-skip-optional-pointer: true }
        error: { $ref: "#/components/schemas/Error" }
    BatchResults:
      type: object
      required: [results]
      properties:
        results: { type: array, items: { $ref: "#/components/schemas/BatchResult" } }
    EventReport:
      type: object
      required: [id, status, recipients, delivered, seen, read]
      properties:
        id: { type: string }
        status: { $ref: "#/components/schemas/EventStatus" }
        recipients: { type: integer, format: int64, description: The inboxes reached so far. }
        delivered: { type: integer, format: int64 }
        seen: { type: integer, format: int64 }
        read: { type: integer, format: int64 }
    MemberPage:
      type: object
      required: [users, next]
      properties:
        users: { type: array, items: { type: string } }
        next: { type: string, nullable: true }
    TopicPage:
      type: object
      required: [topics, next]
      properties:
        topics: { type: array, items: { type: string } }
        next: { type: string, nullable: true }
    MemberChange:
      type: object
      additionalProperties: false
      properties:
        add: { type: array, items: { type: string } }
        remove: { type: array, items: { type: string } }
    Presence:
      type: object
      required: [users]
      properties:
        users: { type: array, items: { $ref: "#/components/schemas/UserPresence" } }
    UserPresence:
      type: object
      required: [user, online, connections]
      properties:
        user: { type: string }
        online: { type: boolean }
        connections: { type: integer }
    Disconnect:
      type: object
      additionalProperties: false
      properties:
        revoke: { type: boolean, description: Also refuses tokens whose `iat` is missing or not later than this second. }
    DeadLetter:
      type: object
      required: [id, source, payload, reason, attempts, failed_at]
      properties:
        id: { type: string }
        source: { type: string }
        payload: { type: string, description: "The original bytes, with U+FFFD for any that are not UTF-8." }
        payload_base64: { type: string, format: byte, description: "The exact bytes, present only if they are not UTF-8." }
        reason: { type: string }
        message: { type: string, x-go-type-skip-optional-pointer: true }
        attempts: { type: integer }
        failed_at: { type: string, format: date-time }
        tenant: { type: string, x-go-type-skip-optional-pointer: true }
        trace_id: { type: string, x-go-type-skip-optional-pointer: true }
        replayed_at: { type: string, format: date-time, description: When a replay first succeeded. }
        key: { type: string, description: The key of the source's message., x-go-type-skip-optional-pointer: true }
        subject: { type: string, description: "The message's topic, subject, routing key or table.", x-go-type-skip-optional-pointer: true }
        headers: { type: object, description: The message's headers., additionalProperties: { type: string } }
    DeadLetterPage:
      type: object
      required: [items, next]
      properties:
        items: { type: array, items: { $ref: "#/components/schemas/DeadLetter" } }
        next: { type: string, nullable: true }

    Item:
      type: object
      required: [id, event_id, type, schema_version, created_at, seen, read, archived]
      properties:
        id: { type: string, description: "Ids sort bytewise, the oldest lowest." }
        event_id: { type: string }
        type: { type: string }
        title: { type: string }
        body: { type: string }
        url: { type: string }
        category: { type: string }
        key: { type: string }
        data: { $ref: "#/components/schemas/Payload" }
        schema_version: { type: integer, format: int64 }
        created_at: { type: string, format: date-time }
        occurred_at: { type: string, format: date-time }
        expires_at: { type: string, format: date-time }
        seen: { type: boolean }
        read: { type: boolean }
        archived: { type: boolean }
        actor: { $ref: "#/components/schemas/Actor" }
        actions: { type: array, maxItems: 3, items: { $ref: "#/components/schemas/ItemAction" } }
        topic: { type: string, description: The topic that the item came by. }
        chosen: { type: string, description: The id of the action that the user chose. }
        count: { type: integer, format: int64, description: "How many events of its group the item stands for. Only with a `group_title`." }
        muted: { type: boolean, description: A preference had the item archived as it came. }
        snoozed_until: { type: string, format: date-time, description: When this archived item returns. }
    Counts:
      type: object
      required: [unread, unseen, version]
      properties:
        unread: { type: integer, format: int64 }
        unseen: { type: integer, format: int64 }
        version: { type: integer, format: int64, description: Grows with every change of the inbox. }
        categories:
          type: object
          description: With `by=category`, each category that has an unread item.
          additionalProperties: { $ref: "#/components/schemas/CategoryCounts" }
    CategoryCounts:
      type: object
      required: [unread, unseen]
      properties:
        unread: { type: integer, format: int64 }
        unseen: { type: integer, format: int64 }
    InboxPage:
      type: object
      required: [items, next, version, counts, tenant, user]
      properties:
        tenant: { type: string }
        user: { type: string, description: "With `tenant`, whose inbox this is. A client whose cookie may change sends both as parameters of later calls." }
        items: { type: array, items: { $ref: "#/components/schemas/Item" } }
        next: { type: string, nullable: true }
        cursor: { type: string, description: "Absent only with `peek`, for an inbox that does not exist.", x-go-type-skip-optional-pointer: true }
        version: { type: integer, format: int64 }
        counts: { $ref: "#/components/schemas/Counts" }
    Action: { type: string, enum: [seen, read, unread, archive, unarchive, delete] }
    Selection:
      type: object
      description: Exactly one of the two.
      additionalProperties: false
      properties:
        ids: { type: array, maxItems: 1000, items: { type: string }, description: Unknown ids are skipped. }
        up_to: { type: string, description: "Every item at or below this id, even if it is gone." }
    ActionResult:
      type: object
      required: [counts]
      properties:
        counts: { $ref: "#/components/schemas/Counts" }
    Choice:
      type: object
      required: [id, action]
      additionalProperties: false
      properties:
        id: { type: string, description: The item's id. }
        action: { type: string, description: The id of one of its actions. }
    ChoiceResult:
      type: object
      required: [item, counts]
      properties:
        item: { $ref: "#/components/schemas/Item" }
        counts: { $ref: "#/components/schemas/Counts" }
    Click:
      type: object
      required: [ids]
      additionalProperties: false
      properties:
        ids: { type: array, maxItems: 1000, items: { type: string }, description: Unknown ids are skipped. }
    Snooze:
      type: object
      required: [ids, until]
      additionalProperties: false
      properties:
        ids: { type: array, maxItems: 1000, items: { type: string }, description: Unknown ids are skipped. }
        until: { type: string, format: date-time, description: A time in the future. }
    Ack:
      type: object
      required: [cursor]
      additionalProperties: false
      properties:
        cursor: { type: string }

    Preferences:
      type: object
      description: A channel is on unless the item's topic or its category turns it off.
      required: [categories, topics]
      properties:
        categories: { type: object, description: "By category. `*` has the switches for whatever a category leaves unset.", additionalProperties: { $ref: "#/components/schemas/Switches" } }
        topics: { type: object, additionalProperties: { $ref: "#/components/schemas/Switches" } }
        quiet_hours: { $ref: "#/components/schemas/QuietHours" }
        time_zone: { type: string, example: Europe/Berlin }
    Switches:
      type: object
      properties:
        inbox: { type: boolean, x-go-type-skip-optional-pointer: false }
        push: { type: boolean, x-go-type-skip-optional-pointer: false }
        email: { type: boolean, x-go-type-skip-optional-pointer: false }
    QuietHours:
      type: object
      description: Times of day in `time_zone`, or in UTC without one.
      required: [from, to]
      properties:
        from: { type: string, example: "22:00" }
        to: { type: string, example: "07:00" }
    PreferencesResult:
      type: object
      description: The preferences, and what there is to choose from.
      required: [categories, topics, version, available, channels]
      properties:
        categories: { type: object, description: "By category. `*` has the switches for whatever a category leaves unset.", additionalProperties: { $ref: "#/components/schemas/Switches" } }
        topics: { type: object, additionalProperties: { $ref: "#/components/schemas/Switches" } }
        quiet_hours: { $ref: "#/components/schemas/QuietHours" }
        time_zone: { type: string, example: Europe/Berlin }
        version: { type: integer, format: int64, description: "The inbox's version at their last change, or 0." }
        available: { type: object, description: "The categories that the app declares, by name.", additionalProperties: { $ref: "#/components/schemas/Category" } }
        channels: { type: array, description: "Those of `inbox`, `push` and `email` that the app can use.", items: { type: string } }
    Category:
      type: object
      required: [label, required]
      properties:
        label: { type: string, description: "The category's name, unless the app gives another." }
        required: { type: boolean, description: It cannot be turned off. }
    PreferencesPatch:
      type: object
      description: A JSON Merge Patch (RFC 7396). What is absent stays, and `null` removes. At most 1,000 categories and topics result.
      additionalProperties: false
      properties:
        categories: { type: object, nullable: true, additionalProperties: { $ref: "#/components/schemas/SwitchesPatch" } }
        topics: { type: object, nullable: true, additionalProperties: { $ref: "#/components/schemas/SwitchesPatch" } }
        quiet_hours:
          type: object
          nullable: true
          additionalProperties: false
          properties:
            from: { type: string }
            to: { type: string }
        time_zone: { type: string, nullable: true }
      x-go-type: json.RawMessage
    SwitchesPatch:
      type: object
      nullable: true
      additionalProperties: false
      properties:
        inbox: { type: boolean, nullable: true }
        push: { type: boolean, nullable: true }
        email: { type: boolean, nullable: true }
      x-go-type: json.RawMessage

    Frame:
      description: Clients keep the cursor of any frame, and ignore kinds and fields that they do not know.
      oneOf:
        - $ref: "#/components/schemas/HelloFrame"
        - $ref: "#/components/schemas/ResetFrame"
        - $ref: "#/components/schemas/NotificationFrame"
        - $ref: "#/components/schemas/UpdatedFrame"
        - $ref: "#/components/schemas/StateFrame"
        - $ref: "#/components/schemas/PreferencesFrame"
        - $ref: "#/components/schemas/SyncedFrame"
        - $ref: "#/components/schemas/LiveFrame"
        - $ref: "#/components/schemas/PingFrame"
        - $ref: "#/components/schemas/AuthenticatedFrame"
        - $ref: "#/components/schemas/CloseFrame"
      x-go-type: json.RawMessage
    HelloFrame:
      type: object
      required: [kind, connection, heartbeat]
      properties:
        kind: { type: string, enum: [hello], x-go-type: string }
        cursor: { type: string, description: Where the stream starts. Absent if a `reset` follows. }
        version: { type: integer, format: int64 }
        connection: { type: string }
        heartbeat: { type: number, format: double, description: Seconds between pings. }
    ResetFrame:
      type: object
      required: [kind, cursor, version, reason]
      properties:
        kind: { type: string, enum: [reset], x-go-type: string }
        cursor: { type: string }
        version: { type: integer, format: int64 }
        reason: { type: string }
    NotificationFrame:
      type: object
      required: [kind, cursor, version, item]
      properties:
        kind: { type: string, enum: [notification], x-go-type: string }
        cursor: { type: string }
        version: { type: integer, format: int64 }
        item: { $ref: "#/components/schemas/Item" }
        replaces: { type: string, description: The id of the item that this one displaces. }
        replayed: { type: boolean, description: It was stored before this request began. }
        silent: { type: boolean, description: "The item is muted, so alert nobody." }
        counts: { $ref: "#/components/schemas/Counts" }
    UpdatedFrame:
      type: object
      required: [kind, cursor, version, item]
      properties:
        kind: { type: string, enum: [updated], x-go-type: string }
        cursor: { type: string }
        version: { type: integer, format: int64 }
        item: { $ref: "#/components/schemas/Item" }
        counts: { $ref: "#/components/schemas/Counts" }
    StateFrame:
      type: object
      required: [kind, cursor, version, action]
      properties:
        kind: { type: string, enum: [state], x-go-type: string }
        cursor: { type: string }
        version: { type: integer, format: int64 }
        action: { $ref: "#/components/schemas/Action" }
        ids: { type: array, items: { type: string } }
        up_to: { type: string }
        counts: { $ref: "#/components/schemas/Counts" }
    PreferencesFrame:
      type: object
      required: [kind, cursor, version, preferences]
      properties:
        kind: { type: string, enum: [preferences], x-go-type: string }
        cursor: { type: string }
        version: { type: integer, format: int64 }
        preferences: { $ref: "#/components/schemas/Preferences" }
        counts: { $ref: "#/components/schemas/Counts" }
    SyncedFrame:
      type: object
      required: [kind, cursor, version, counts]
      properties:
        kind: { type: string, enum: [synced], x-go-type: string }
        cursor: { type: string }
        version: { type: integer, format: int64 }
        counts: { $ref: "#/components/schemas/Counts" }
    LiveFrame:
      type: object
      required: [kind, event]
      properties:
        kind: { type: string, enum: [live], x-go-type: string }
        event: { $ref: "#/components/schemas/LiveEvent" }
    LiveEvent:
      type: object
      required: [id, type, schema_version]
      properties:
        id: { type: string }
        type: { type: string }
        title: { type: string }
        body: { type: string }
        url: { type: string }
        category: { type: string }
        topic: { type: string }
        data: { $ref: "#/components/schemas/Payload" }
        schema_version: { type: integer, format: int64 }
        occurred_at: { type: string, format: date-time }
        expires_at: { type: string, format: date-time }
        actor: { $ref: "#/components/schemas/Actor" }
        actions: { type: array, maxItems: 3, items: { $ref: "#/components/schemas/ItemAction" } }
    PingFrame:
      type: object
      required: [kind]
      properties:
        kind: { type: string, enum: [ping], x-go-type: string }
    AuthenticatedFrame:
      type: object
      required: [kind, expires_at]
      properties:
        kind: { type: string, enum: [authenticated], x-go-type: string }
        expires_at: { type: string, format: date-time }
    CloseFrame:
      type: object
      required: [kind, code, reason, retry]
      properties:
        kind: { type: string, enum: [close], x-go-type: string }
        code: { type: integer }
        reason: { type: string }
        retry: { type: boolean }
    ClientMessage:
      type: object
      description: What a WebSocket client may send, `ack` with a cursor or `auth` with a fresh token.
      required: [kind]
      properties:
        kind: { type: string, enum: [ack, auth], x-go-type: string }
        cursor: { type: string }
        token: { type: string }
    PollResult:
      type: object
      required: [frames, cursor]
      properties:
        frames: { type: array, items: { $ref: "#/components/schemas/Frame" } }
        cursor: { type: string }

    Health:
      type: object
      required: [status]
      properties:
        status: { type: string, description: "`ok`, `degraded` (ready, but a dependency is down), `unavailable` or `draining`." }
        checks:
          type: object
          description: "`up` or `down` for `store`, `redis` and each `source:<name>`."
          additionalProperties: { type: string }
          x-go-type-skip-optional-pointer: true
    ErrorEnvelope:
      type: object
      required: [error]
      properties:
        error: { $ref: "#/components/schemas/Error" }
    Error:
      type: object
      required: [code, reason, message, request_id]
      properties:
        code: { type: string, example: 4-002-0001 }
        reason: { type: string, example: token_expired }
        message: { type: string }
        field: { type: string, description: The one field that is the cause., x-go-type-skip-optional-pointer: true }
        id: { type: string, description: The event id to retry with when the outcome is unknown., x-go-type-skip-optional-pointer: true }
        request_id: { type: string }
