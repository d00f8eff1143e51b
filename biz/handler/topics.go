package handler

import (
	"cmp"
	"context"
	"encoding/base64"

	"github.com/cloudwego/hertz/pkg/app"

	"github.com/belfry-gateway/belfry/biz/document"
	"github.com/belfry-gateway/belfry/biz/event"
	"github.com/belfry-gateway/belfry/inbox"
	"github.com/belfry-gateway/belfry/internal/errs"
	"github.com/belfry-gateway/belfry/internal/identity"
	"github.com/belfry-gateway/belfry/router_gen/model"
)

const (
	defaultNamePageSize = 1000
	// bytesPerName is the longest name, as a string and in JSON.
	bytesPerName = 2 * identity.MaxNameBytes
)

// ListMembers lists one page of a topic's members.
func (api *API) ListMembers(ctx context.Context, c *app.RequestContext, params model.ListMembersParams) error {
	topic, err := namedTopic(ctx, params.Tenant, params.Topic)
	if err != nil {
		return err
	}
	after, limit, err := namePage(params.Page, params.Limit)
	if err != nil {
		return err
	}
	return replyLoaded(ctx, c, limit*bytesPerName, func() (model.MemberPage, error) {
		users, more, err := api.Topics.Members(ctx, topic, after, limit)
		return model.MemberPage{Users: append([]string{}, users...), Next: nextNamePage(users, more && err == nil)}, err
	})
}

// ListUserTopics lists one page of the topics of which a user is a member.
func (api *API) ListUserTopics(ctx context.Context, c *app.RequestContext, params model.ListUserTopicsParams) error {
	tenant, err := namedTenant(ctx, params.Tenant)
	if err := cmp.Or(err, document.CheckName("user", params.User)); err != nil {
		return err
	}
	after, limit, err := namePage(params.Page, params.Limit)
	if err != nil {
		return err
	}
	return replyLoaded(ctx, c, limit*bytesPerName, func() (model.TopicPage, error) {
		topics, more, err := api.Memberships.TopicsOf(ctx, tenant.Inbox(params.User), after, limit)
		return model.TopicPage{Topics: append([]string{}, topics...), Next: nextNamePage(topics, more && err == nil)}, err
	})
}

// namePage reads the parameters of a page of users or topics. A page is named by
// the name before it, in a form that is safe in a URL.
func namePage(page *string, size *int) (after string, limit int, err error) {
	if limit, err = pageSize(size, defaultNamePageSize, event.MaxUsers); err != nil {
		return "", 0, err
	}
	name, err := base64.RawURLEncoding.DecodeString(orZero(page))
	if err != nil || len(name) > 0 && identity.CheckName(string(name)) != nil {
		return "", 0, refusePage()
	}
	return string(name), limit, nil
}

func nextNamePage(names []string, more bool) *string {
	if !more {
		return nil
	}
	return new(base64.RawURLEncoding.EncodeToString([]byte(names[len(names)-1])))
}

// ChangeMembers adds users to a topic, and then removes users from it.
func (api *API) ChangeMembers(ctx context.Context, c *app.RequestContext, params model.ChangeMembersParams) error {
	topic, err := namedTopic(ctx, params.Tenant, params.Topic)
	if err != nil {
		return err
	}
	body, err := api.readBody(ctx, c)
	if err != nil {
		return err
	}
	fields, err := document.Fields(body, "add", "remove")
	if err != nil {
		return err
	}
	users := map[string][]string{}
	for name, value := range fields {
		if users[name], err = value.NamesUpTo(name, api.Limits.RequestRecipients); err != nil {
			return err
		}
	}
	if count := len(users["add"]) + len(users["remove"]); count > api.Limits.RequestRecipients {
		return errs.TooManyRecipients.New("the request names %d users or more; the limit is %d", count, api.Limits.RequestRecipients)
	}
	return noContent(c, api.Topics.ChangeMembers(ctx, topic, users["add"], users["remove"]))
}

func namedTopic(ctx context.Context, tenantName *string, name string) (inbox.Topic, error) {
	tenant, err := namedTenant(ctx, tenantName)
	return inbox.Topic{Tenant: tenant, Name: name}, cmp.Or(err, event.CheckType("topic", name))
}
