package belfry

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/belfry-gateway/belfry/sdk/go/internal/api"
)

// Members returns one page of a topic's members. page is "" or the last Next.
func (c *Client) Members(ctx context.Context, tenant, topic, page string) (members MemberPage, err error) {
	err = c.caller.send(ctx, nil, &members, func(io.Reader) (*http.Request, error) {
		return api.NewListMembersRequest(c.caller.base, &api.ListMembersParams{Tenant: tenant, Topic: topic, Page: page})
	})
	return members, err
}

// UserTopics returns one page of a user's topics. page is "" or the last Next.
func (c *Client) UserTopics(ctx context.Context, tenant, user, page string) (topics TopicPage, err error) {
	err = c.caller.send(ctx, nil, &topics, func(io.Reader) (*http.Request, error) {
		return api.NewListUserTopicsRequest(c.caller.base, &api.ListUserTopicsParams{Tenant: tenant, User: user, Page: page})
	})
	return topics, err
}

// AddMembers adds up to 10,000 users to a topic.
func (c *Client) AddMembers(ctx context.Context, tenant, topic string, users ...string) error {
	return c.changeMembers(ctx, tenant, topic, api.MemberChange{Add: users})
}

// RemoveMembers removes up to 10,000 users from a topic.
func (c *Client) RemoveMembers(ctx context.Context, tenant, topic string, users ...string) error {
	return c.changeMembers(ctx, tenant, topic, api.MemberChange{Remove: users})
}

func (c *Client) changeMembers(ctx context.Context, tenant, topic string, change api.MemberChange) error {
	if len(change.Add)+len(change.Remove) == 0 {
		return nil
	}
	return c.caller.send(ctx, change, nil, func(body io.Reader) (*http.Request, error) {
		return api.NewChangeMembersRequestWithBody(c.caller.base, &api.ChangeMembersParams{Tenant: tenant, Topic: topic}, jsonType, body)
	})
}

// maxUsersQuery keeps a request line within the 8 KiB that proxies commonly
// allow, and within the gateway's 1,000 users.
const maxUsersQuery = 6000

// Presence counts the users' open connections, in the order asked. Their ids
// travel in the URL, so a long list takes several requests.
func (c *Client) Presence(ctx context.Context, tenant string, users ...string) ([]UserPresence, error) {
	var all []UserPresence
	for len(users) > 0 {
		some := users[:fitInQuery(users)]
		var presence api.Presence
		err := c.caller.send(ctx, nil, &presence, func(io.Reader) (*http.Request, error) {
			return api.NewGetPresenceRequest(c.caller.base, &api.GetPresenceParams{Tenant: tenant, User: some})
		})
		if err != nil {
			return nil, err
		}
		all, users = append(all, presence.Users...), users[len(some):]
	}
	return all, nil
}

// fitInQuery says how many of the first users one request takes: at least one.
func fitInQuery(users []string) int {
	size := 0
	for i, user := range users {
		if size += len("&user=") + len(url.QueryEscape(user)); size > maxUsersQuery {
			return max(i, 1)
		}
	}
	return len(users)
}

// Disconnect closes a user's connections everywhere.
func (c *Client) Disconnect(ctx context.Context, tenant, user string) error {
	return c.disconnect(ctx, tenant, user, api.Disconnect{})
}

// Revoke disconnects a user, and refuses every token issued up to this second.
func (c *Client) Revoke(ctx context.Context, tenant, user string) error {
	return c.disconnect(ctx, tenant, user, api.Disconnect{Revoke: true})
}

func (c *Client) disconnect(ctx context.Context, tenant, user string, how api.Disconnect) error {
	return c.caller.send(ctx, how, nil, func(body io.Reader) (*http.Request, error) {
		return api.NewDisconnectUserRequestWithBody(c.caller.base, &api.DisconnectUserParams{Tenant: tenant, User: user}, jsonType, body)
	})
}

// EraseUser erases what is held for a user, and returns when that is done.
func (c *Client) EraseUser(ctx context.Context, tenant, user string) error {
	return c.erase(ctx, func(io.Reader) (*http.Request, error) {
		return api.NewEraseUserRequest(c.caller.base, &api.EraseUserParams{Tenant: tenant, User: user})
	})
}

// EraseTenant erases what is held for a tenant, and returns when that is done.
// Here "" is refused, and does not mean "default".
func (c *Client) EraseTenant(ctx context.Context, tenant string) error {
	return c.erase(ctx, func(io.Reader) (*http.Request, error) {
		return api.NewEraseTenantRequest(c.caller.base, &api.EraseTenantParams{Tenant: tenant})
	})
}

func (c *Client) erase(ctx context.Context, build func(io.Reader) (*http.Request, error)) error {
	for {
		if status, err := c.caller.do(ctx, call{build: build}); err != nil || status != http.StatusAccepted {
			return err
		}
		if !sleep(ctx, firstPause) {
			return ctx.Err()
		}
	}
}
