openapi: 3.0.3
info:
  title: Belfry
  version: "1"
  description: |
    A realtime notification gateway with a durable inbox. Backends publish
    events with an API key; clients read their inbox and stream it with a JWT.
    Names chosen by callers travel in the query or the body, never in a path.
    Every `GET` route but the streams also answers `HEAD`.
    An API key needs one of the scopes in a route's `x-scopes`.
servers:
  - url: http://127.0.0.1:8080
tags:
  - { name: backend, description: Routes for backends. An unknown query parameter gets 400. }
  - { name: inbox, description: "One user's inbox, for that user's token, or for an API key with `user`." }
  - { name: app, description: "What an app tells all its users, for any of their tokens or an API key." }
  - { name: link, description: "Links in e-mail and push messages. Their signature is their credential." }
  - { name: stream, description: "The inbox's frames, for that user's token." }
  - { name: probe, description: Health checks. They need no credentials. }

paths:
  /v1/events:
    post:
      operationId: PublishEvent
      tags: [backend]
      x-scopes: [publish]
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
      x-scopes: [publish, read]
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
      x-scopes: [publish]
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
      x-scopes: [publish]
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
      x-scopes: [publish]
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
  /v1/events/import:
    post:
      operationId: ImportEvents
      x-extension: true
      tags: [backend]
      x-scopes: [manage]
      summary: Stores up to 1,000 past notifications with their times and state. Safe to repeat.
      description: |
        Nobody is alerted, and nothing escalates. Items take their place as they
        arrive, so send the oldest first. The body may also be the array alone.
      security: [{ apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
        - $ref: "#/components/parameters/Traceparent"
        - $ref: "#/components/parameters/Tracestate"
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Import" } } }
      responses:
        "200":
          description: A result for each event, in the same order.
          content: { application/json: { schema: { $ref: "#/components/schemas/BatchResults" } } }
        default: { $ref: "#/components/responses/Failure" }
  /v1/events/search:
    get:
      operationId: SearchEvents
      x-extension: true
      tags: [backend]
      x-scopes: [read]
      summary: Lists a tenant's durable events with their content, newest first.
      description: |
        A page reads a bounded number of rows, so it may be short, or empty, and still have `next`.
      security: [{ apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/Tenant"
        - { name: id, in: query, description: Only the event with this id., schema: { type: string } }
        - { name: type, in: query, schema: { type: string } }
        - { name: status, in: query, schema: { $ref: "#/components/schemas/EventStatus" } }
        - $ref: "#/components/parameters/Since"
        - $ref: "#/components/parameters/Until"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Page"
      responses:
        "200":
          description: One page of events.
          content: { application/json: { schema: { $ref: "#/components/schemas/EventPage" } } }
        default: { $ref: "#/components/responses/Failure" }
  /v1/topics/members:
    get:
      operationId: ListMembers
      tags: [backend]
      x-scopes: [publish, read]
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
      x-scopes: [publish]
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
      x-scopes: [read]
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
      x-scopes: [read]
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
  /v1/users/history:
    get:
      operationId: GetHistory
      x-extension: true
      tags: [backend]
      x-scopes: [read]
      summary: Lists what became of a user's items, newest first, gone ones included.
      security: [{ apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/RequiredUser"
        - $ref: "#/components/parameters/Tenant"
        - { name: event_id, in: query, schema: { type: string } }
        - { name: type, in: query, schema: { type: string } }
        - $ref: "#/components/parameters/Since"
        - $ref: "#/components/parameters/Until"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Page"
      responses:
        "200":
          description: One page of the history. It may be short and still have `next`.
          content: { application/json: { schema: { $ref: "#/components/schemas/HistoryPage" } } }
        default: { $ref: "#/components/responses/Failure" }
  /v1/users/export:
    get:
      operationId: ExportUser
      x-extension: true
      tags: [backend]
      x-scopes: [read]
      summary: Streams all that is held about a user.
      security: [{ apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/RequiredUser"
        - $ref: "#/components/parameters/Tenant"
      responses:
        "200":
          description: JSON Lines, each an ExportRecord. A whole export ends with the kind `end`.
          content: { application/x-ndjson: { schema: { type: string } } }
        default: { $ref: "#/components/responses/Failure" }
  /v1/users/profile:
    get:
      operationId: GetProfile
      x-extension: true
      tags: [backend]
      x-scopes: [read]
      summary: Returns a user's e-mail address and name.
      security: [{ apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/RequiredUser"
        - $ref: "#/components/parameters/Tenant"
      responses:
        "200":
          description: The profile, which is empty if none was set.
          content: { application/json: { schema: { $ref: "#/components/schemas/Profile" } } }
        default: { $ref: "#/components/responses/Failure" }
    put:
      operationId: PutProfile
      x-extension: true
      tags: [backend]
      x-scopes: [manage]
      summary: Replaces a user's e-mail address and name.
      security: [{ apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/RequiredUser"
        - $ref: "#/components/parameters/Tenant"
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Profile" } } }
      responses:
        "204": { description: Replaced. }
        default: { $ref: "#/components/responses/Failure" }
  /v1/users/disconnect:
    post:
      operationId: DisconnectUser
      tags: [backend]
      x-scopes: [manage]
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
    get:
      operationId: ListUsers
      x-extension: true
      tags: [backend]
      x-scopes: [read]
      summary: Lists a tenant's users who have an inbox.
      security: [{ apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/Tenant"
        - { name: prefix, in: query, description: Only names that start with this., schema: { type: string } }
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 1000, default: 100 } }
        - $ref: "#/components/parameters/Page"
      responses:
        "200":
          description: One page of users.
          content: { application/json: { schema: { $ref: "#/components/schemas/UserPage" } } }
        default: { $ref: "#/components/responses/Failure" }
    delete:
      operationId: EraseUser
      tags: [backend]
      x-scopes: [manage]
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
    get:
      operationId: ListTenants
      x-extension: true
      tags: [backend]
      x-scopes: [read]
      summary: Lists the app's tenants.
      security: [{ apiKey: [] }]
      parameters:
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 1000, default: 100 } }
        - $ref: "#/components/parameters/Page"
      responses:
        "200":
          description: One page of tenants.
          content: { application/json: { schema: { $ref: "#/components/schemas/TenantPage" } } }
        default: { $ref: "#/components/responses/Failure" }
    delete:
      operationId: EraseTenant
      tags: [backend]
      x-scopes: [manage]
      summary: Erases all that is held for a tenant, except revocations.
      security: [{ apiKey: [] }]
      parameters:
        - { name: tenant, in: query, required: true, schema: { type: string } }
      responses:
        "202": { description: Under way. Repeat the call until it answers 204. }
        "204": { description: Erased. }
        default: { $ref: "#/components/responses/Failure" }
  /v1/stats:
    get:
      operationId: GetStats
      x-extension: true
      tags: [backend]
      x-scopes: [read]
      summary: Reports the app's traffic and backlogs, across all replicas.
      security: [{ apiKey: [] }]
      responses:
        "200":
          description: Figures that are a few seconds old at most.
          content: { application/json: { schema: { $ref: "#/components/schemas/Stats" } } }
        default: { $ref: "#/components/responses/Failure" }
  /v1/key:
    get:
      operationId: GetKey
      x-extension: true
      tags: [backend]
      x-scopes: [publish, read, manage]
      summary: Says whose API key this is, and what it may do.
      security: [{ apiKey: [] }]
      responses:
        "200":
          description: The key's app, name and scopes.
          content: { application/json: { schema: { $ref: "#/components/schemas/KeyInfo" } } }
        default: { $ref: "#/components/responses/Failure" }
  /v1/dead-letters:
    get:
      operationId: ListDeadLetters
      tags: [backend]
      x-scopes: [read]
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
      x-scopes: [manage]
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
      x-scopes: [manage]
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
      x-scopes: [read]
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
      x-scopes: [read]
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
      x-scopes: [manage]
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
      x-scopes: [manage]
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
      x-scopes: [manage]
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
      x-scopes: [manage]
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
      x-scopes: [read]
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
      x-scopes: [manage]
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
      x-scopes: [manage]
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

  /v1/push/key:
    get:
      operationId: GetPushKey
      x-extension: true
      tags: [app]
      x-scopes: [read]
      summary: Returns the key with which a browser subscribes to Web Push.
      security: [{ token: [] }, { apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/App"
        - $ref: "#/components/parameters/Tenant"
        - $ref: "#/components/parameters/User"
      responses:
        "200":
          description: The app's VAPID public key.
          content: { application/json: { schema: { $ref: "#/components/schemas/PushKey" } } }
        default: { $ref: "#/components/responses/Failure" }
  /v1/push/subscriptions:
    post:
      operationId: AddPushSubscription
      x-extension: true
      tags: [inbox]
      x-scopes: [manage]
      summary: Has the user's push messages sent to a browser.
      description: |
        An inbox keeps its newest 10. An endpoint belongs to one user of an app, so a
        second user takes it over. It must match the app's `push.allowed_origins`.
      security: [{ token: [] }, { apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/App"
        - $ref: "#/components/parameters/Tenant"
        - $ref: "#/components/parameters/User"
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/PushSubscription" } } }
      responses:
        "204": { description: Subscribed. }
        default: { $ref: "#/components/responses/Failure" }
    delete:
      operationId: RemovePushSubscription
      x-extension: true
      tags: [inbox]
      x-scopes: [manage]
      summary: Ends a browser's subscription. Safe to repeat.
      security: [{ token: [] }, { apiKey: [] }]
      parameters:
        - $ref: "#/components/parameters/App"
        - $ref: "#/components/parameters/Tenant"
        - $ref: "#/components/parameters/User"
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/PushEndpoint" } } }
      responses:
        "204": { description: Removed. }
        default: { $ref: "#/components/responses/Failure" }
  /v1/push/click:
    post:
      operationId: ClickPush
      x-extension: true
      tags: [link]
      summary: Marks a pushed item read, and records the click. The service worker calls it.
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/PushClick" } } }
      responses:
        "204": { description: Recorded. }
        default: { $ref: "#/components/responses/Failure" }
  /v1/email/unsubscribe:
    get:
      operationId: ShowUnsubscribe
      x-extension: true
      tags: [link]
      summary: Asks whether to stop e-mail. It changes nothing.
      parameters:
        - $ref: "#/components/parameters/LinkToken"
      responses:
        "200":
          description: A page with a button.
          content: { text/html: { schema: { type: string } } }
        "400": { $ref: "#/components/responses/BadLink" }
        default: { $ref: "#/components/responses/Failure" }
    post:
      operationId: Unsubscribe
      x-extension: true
      tags: [link]
      summary: Turns e-mail off for a message's categories (RFC 8058).
      parameters:
        - $ref: "#/components/parameters/LinkToken"
      responses:
        "200":
          description: A page that confirms it.
          content: { text/html: { schema: { type: string } } }
        "400": { $ref: "#/components/responses/BadLink" }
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
    Since: { name: since, in: query, description: Only from this time on., schema: { type: string, format: date-time, x-go-type: string } }
    Until: { name: until, in: query, description: Only before this time., schema: { type: string, format: date-time, x-go-type: string } }
    LinkToken: { name: token, in: query, description: "The link's signed part, which is required.", schema: { type: string } }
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
    BadLink:
      description: A page that says that the link is not valid.
      content: { text/html: { schema: { type: string } } }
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
        escalate:
          description: One webhook, or up to 4 steps. Without it, those of the event's category apply.
          oneOf:
            - $ref: "#/components/schemas/Escalation"
            - $ref: "#/components/schemas/Steps"
          x-go-type: Escalation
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
    Steps: { type: array, maxItems: 4, items: { $ref: "#/components/schemas/Step" } }
    Step:
      type: object
      description: Reaches a user whose item has not got as far as `unless` (by default `read`) in time.
      required: [after]
      additionalProperties: false
      properties:
        after: { type: string, description: From when the item was stored. It may be `0s`., example: 1h }
        unless: { $ref: "#/components/schemas/Receipt" }
        via: { $ref: "#/components/schemas/Via" }
        digest: { type: boolean, description: "One message for all of the user's items that await such a step. The default for `email`, and not for `push`.", x-go-type-skip-optional-pointer: false }
    Via: { type: string, description: A channel. A step's default is `webhook`., enum: [webhook, push, email] }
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

    ImportedEvent:
      type: object
      description: A past notification. `null` counts as absent.
      required: [type, users]
      additionalProperties: false
      properties:
        id: { type: string, minLength: 1, maxLength: 255, description: "Without it, one is derived from the event's users, content and times." }
        type: { type: string, pattern: "^[A-Za-z0-9._:/-]{1,128}$" }
        tenant: { type: string }
        users: { type: array, minItems: 1, maxItems: 10000, items: { type: string } }
        title: { type: string }
        body: { type: string }
        url: { type: string }
        category: { type: string }
        data: { $ref: "#/components/schemas/Payload" }
        key: { type: string }
        expires_at: { type: string, format: date-time }
        occurred_at: { type: string, format: date-time }
        schema_version: { type: integer, format: int64, minimum: 1 }
        actor: { $ref: "#/components/schemas/Actor" }
        actions: { type: array, maxItems: 3, items: { $ref: "#/components/schemas/ItemAction" } }
        group_title: { type: string }
        traceparent: { type: string }
        tracestate: { type: string }
        created_at: { type: string, format: date-time, description: The items' time. By default now. }
        seen: { type: boolean }
        read: { type: boolean, description: Implies `seen`. }
        archived: { type: boolean }
    Import:
      type: object
      required: [events]
      additionalProperties: false
      properties:
        events: { type: array, maxItems: 1000, items: { $ref: "#/components/schemas/ImportedEvent" } }
    StoredEvent:
      type: object
      description: An event as it is now.
      required: [id, status, created_at, recipients]
      properties:
        id: { type: string }
        status: { $ref: "#/components/schemas/EventStatus" }
        created_at: { type: string, format: date-time }
        type: { type: string, x-go-type-skip-optional-pointer: true }
        title: { type: string, x-go-type-skip-optional-pointer: true }
        body: { type: string, x-go-type-skip-optional-pointer: true }
        url: { type: string, x-go-type-skip-optional-pointer: true }
        category: { type: string, x-go-type-skip-optional-pointer: true }
        key: { type: string, x-go-type-skip-optional-pointer: true }
        group_title: { type: string, x-go-type-skip-optional-pointer: true }
        data: { $ref: "#/components/schemas/Payload" }
        actor: { $ref: "#/components/schemas/Actor" }
        actions: { type: array, items: { $ref: "#/components/schemas/ItemAction" } }
        topic: { type: string, x-go-type-skip-optional-pointer: true }
        everyone: { type: boolean, description: Known only while it is scheduled or queued., x-go-type-skip-optional-pointer: true }
        users: { type: array, items: { type: string }, description: "While it is scheduled or queued, up to 20 of those whom it has yet to reach.", x-go-type-skip-optional-pointer: true }
        more_users: { type: boolean, description: "`users` is not all of them.", x-go-type-skip-optional-pointer: true }
        recipients: { type: integer, format: int64, description: The inboxes reached so far. }
        wiped: { type: boolean, description: "Its content is gone, since it is retracted or no inbox holds it.", x-go-type-skip-optional-pointer: true }
        schema_version: { type: integer, format: int64, x-go-type-skip-optional-pointer: true }
        deliver_at: { type: string, format: date-time }
        occurred_at: { type: string, format: date-time }
        expires_at: { type: string, format: date-time }
    EventPage:
      type: object
      required: [items, next]
      properties:
        items: { type: array, items: { $ref: "#/components/schemas/StoredEvent" } }
        next: { type: string, nullable: true }
    HistoryItem:
      type: object
      description: What became of one item. A time that was not recorded is absent.
      required: [id, event_id, stored_at, delivered, seen, read, archived, muted, removed, reach]
      properties:
        id: { type: string, description: The item's id. }
        event_id: { type: string }
        type: { type: string, x-go-type-skip-optional-pointer: true }
        title: { type: string, description: While the event's content is kept., x-go-type-skip-optional-pointer: true }
        category: { type: string, x-go-type-skip-optional-pointer: true }
        topic: { type: string, x-go-type-skip-optional-pointer: true }
        stored_at: { type: string, format: date-time }
        delivered: { type: boolean, description: A client has acknowledged it. }
        seen: { type: boolean }
        read: { type: boolean }
        archived: { type: boolean }
        muted: { type: boolean }
        removed: { type: boolean }
        imported: { type: boolean, x-go-type-skip-optional-pointer: true }
        created_at: { type: string, format: date-time, description: The time that an imported item shows. }
        chosen: { type: string, x-go-type-skip-optional-pointer: true }
        count: { type: integer, format: int64, x-go-type-skip-optional-pointer: true }
        snoozed_until: { type: string, format: date-time }
        seen_at: { type: string, format: date-time }
        read_at: { type: string, format: date-time }
        clicked_at: { type: string, format: date-time }
        removed_at: { type: string, format: date-time }
        removed_reason: { $ref: "#/components/schemas/RemovedReason" }
        reach: { type: array, description: "Attempts to reach the user, oldest first.", items: { $ref: "#/components/schemas/ReachAttempt" } }
    RemovedReason: { type: string, enum: [deleted, replaced, expired, retracted] }
    ReachAttempt:
      type: object
      required: [via, at, outcome]
      properties:
        via: { $ref: "#/components/schemas/Via" }
        at: { type: string, format: date-time }
        outcome:
          type: string
          description: |
            `sent`; `failed`, `postponed` or `held`, after which it is tried again; `dead_letter`;
            `skipped_no_subscription`, `skipped_no_address` or `skipped_preference`.
    HistoryPage:
      type: object
      required: [items, next]
      properties:
        items: { type: array, items: { $ref: "#/components/schemas/HistoryItem" } }
        next: { type: string, nullable: true }
        forgotten_until: { type: string, format: date-time, description: Retention may have removed items that were stored up to then. Absent if the history is whole. }
    ExportRecord:
      type: object
      description: One line of an export. Its kind says which other fields it has.
      required: [kind]
      properties:
        kind:
          type: string
          enum: [item, removed_item, preferences, topic, profile, subscription, scheduled_event, acted_event, dead_letter, revocation, end]
          x-go-type: string
        item: { $ref: "#/components/schemas/Item" }
        history: { $ref: "#/components/schemas/HistoryItem" }
        preferences: { $ref: "#/components/schemas/Preferences" }
        topic: { type: string, x-go-type-skip-optional-pointer: true }
        profile: { $ref: "#/components/schemas/Profile" }
        endpoint: { type: string, description: A push subscription's., x-go-type-skip-optional-pointer: true }
        subscribed_at: { type: string, format: date-time }
        event: { $ref: "#/components/schemas/StoredEvent" }
        dead_letter: { $ref: "#/components/schemas/DeadLetter" }
        revoked_at: { type: string, format: date-time, description: The user's tokens from up to this time are refused. }
        records: { type: integer, description: "With `end`, how many lines came before it." }
    TenantPage:
      type: object
      required: [tenants, next]
      properties:
        tenants: { type: array, items: { type: string } }
        next: { type: string, nullable: true }
    UserPage:
      type: object
      required: [users, next]
      properties:
        users: { type: array, items: { type: string } }
        next: { type: string, nullable: true }
    KeyInfo:
      type: object
      required: [app, name, scopes, channels, require_tenant]
      properties:
        app: { type: string }
        name: { type: string, description: "A plain key is named by its place in the list, as in `api_keys[0]`." }
        scopes: { type: array, items: { $ref: "#/components/schemas/Scope" } }
        require_tenant: { type: boolean, description: The app has no default tenant. }
        channels: { type: array, description: Those that the app's steps may use., items: { $ref: "#/components/schemas/Via" } }
    Scope: { type: string, enum: [publish, read, manage] }
    Stats:
      type: object
      required: [app, at, replicas, connections, minutes, backlogs, channels, sources, dead_letters]
      properties:
        app: { type: string }
        at: { type: string, format: date-time }
        replicas: { type: integer, description: Those that are running. }
        connections: { $ref: "#/components/schemas/ConnectionCounts" }
        minutes: { type: array, description: "The last 60 minutes, oldest first. The last is under way.", items: { $ref: "#/components/schemas/StatsMinute" } }
        backlogs: { type: array, description: "The events that are `scheduled`, and those `queued` on their way to many inboxes.", items: { $ref: "#/components/schemas/Backlog" } }
        channels: { type: array, description: Messages that wait for each configured channel., items: { $ref: "#/components/schemas/Backlog" } }
        sources: { type: array, items: { $ref: "#/components/schemas/SourceStats" } }
        dead_letters: { type: integer, format: int64, description: "Those not replayed, counted up to 10,000." }
    ConnectionCounts:
      type: object
      required: [websocket, sse, poll]
      properties:
        websocket: { type: integer, format: int64 }
        sse: { type: integer, format: int64 }
        poll: { type: integer, format: int64 }
    StatsMinute:
      type: object
      required: [at, events, connections]
      properties:
        at: { type: string, format: date-time, description: The minute's start. }
        events: { type: integer, format: int64, description: "Events accepted, less repeats and imports." }
        connections: { type: integer, format: int64, description: Open connections at the minute's last count. }
    Backlog:
      type: object
      required: [name, waiting, overdue_seconds]
      properties:
        name: { type: string }
        waiting: { type: integer, format: int64, description: "Counted up to 10,000 events, or 100,000 messages." }
        overdue_seconds: { type: number, format: double, description: "How long the oldest has been due, or 0." }
    SourceStats:
      type: object
      required: [name, kind, up, readers, lag, oldest_seconds]
      properties:
        name: { type: string }
        kind: { type: string, example: kafka }
        up: { type: boolean, description: Every replica can reach it. }
        readers: { type: integer, description: The replicas that read it now. }
        lag: { type: integer, format: int64, description: Entries that are not acknowledged yet. }
        oldest_seconds: { type: number, format: double, description: The age of the oldest of them. }

    Profile:
      type: object
      description: Where a user's e-mail goes. A user without an address gets none.
      additionalProperties: false
      properties:
        email: { type: string, x-go-type-skip-optional-pointer: true }
        name: { type: string, x-go-type-skip-optional-pointer: true }
    PushKey:
      type: object
      required: [public_key]
      properties:
        public_key: { type: string, description: "The `applicationServerKey`, in base64url." }
    PushSubscription:
      type: object
      description: A browser's `PushSubscription.toJSON()`.
      required: [endpoint, keys]
      properties:
        endpoint: { type: string }
        expirationTime: { type: number, format: double, nullable: true }
        keys: { $ref: "#/components/schemas/PushSubscriptionKeys" }
    PushSubscriptionKeys:
      type: object
      required: [p256dh, auth]
      properties:
        p256dh: { type: string }
        auth: { type: string }
    PushClick:
      type: object
      required: [token]
      properties:
        token: { type: string, description: The push message's `click`. }
    PushEndpoint:
      type: object
      required: [endpoint]
      properties:
        endpoint: { type: string }

    EscalatedWebhook:
      type: object
      description: What is posted for a step through `webhook`.
      required: [type, timestamp, data]
      properties:
        type: { type: string, enum: [notification.escalated], x-go-type: string }
        timestamp: { type: string, format: date-time }
        data:
          type: object
          required: [app, tenant, user, item]
          properties:
            app: { type: string }
            tenant: { type: string }
            user: { type: string }
            item: { $ref: "#/components/schemas/Item" }
    DigestWebhook:
      type: object
      description: What is posted for a step through `webhook` with `digest`.
      required: [type, timestamp, data]
      properties:
        type: { type: string, enum: [notification.digest], x-go-type: string }
        timestamp: { type: string, format: date-time }
        data:
          type: object
          required: [app, tenant, user, items, total]
          properties:
            app: { type: string }
            tenant: { type: string }
            user: { type: string }
            items: { type: array, maxItems: 50, items: { $ref: "#/components/schemas/Item" } }
            total: { type: integer }
    StateWebhook:
      type: object
      description: What is posted when a user does one of the app's `webhook.events`.
      required: [type, timestamp, data]
      properties:
        type: { type: string, enum: [notification.read, notification.clicked, notification.chosen, notification.archived], x-go-type: string }
        timestamp: { type: string, format: date-time }
        data:
          type: object
          required: [app, tenant, user, version, event_ids]
          properties:
            app: { type: string }
            tenant: { type: string }
            user: { type: string }
            version: { type: integer, format: int64, description: The inbox's version after the change. }
            event_ids: { type: array, maxItems: 1000, items: { type: string } }
            action: { type: string, description: With `notification.chosen`. }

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
        silent: { type: boolean, description: "The item is muted or imported, so alert nobody." }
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
