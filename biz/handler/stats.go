package handler

import (
	"context"
	"net/http"

	"github.com/cloudwego/hertz/pkg/app"

	"github.com/belfry-gateway/belfry/biz/middleware"
	"github.com/belfry-gateway/belfry/router_gen/model"
)

// GetStats reports the traffic and the backlogs of the key's app.
func (api *API) GetStats(ctx context.Context, c *app.RequestContext) error {
	owner := middleware.CallOf(ctx).App
	summary, err := api.Stats.Summary(ctx, owner.Name)
	if err != nil {
		return err
	}
	backlogs, err := api.Backlogs.Backlogs(ctx, owner.Name)
	if err != nil {
		return err
	}
	summary.Channels = []model.Backlog{}
	for _, backlog := range backlogs {
		if backlog.Waiting > 0 || owner.Has(backlog.Via) {
			summary.Channels = append(summary.Channels, model.Backlog{Name: string(backlog.Via), Waiting: backlog.Waiting, OverdueSeconds: backlog.Age.Seconds()})
		}
	}
	return reply(c, http.StatusOK, summary)
}
