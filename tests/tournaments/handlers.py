import jobs
import tournaments


@jobs.handler
def crown(tournament_id):
    return tournaments.report(tournament_id)["standings"][0]["entrant"]


@jobs.handler
def takes_something_else(order_id):
    pass
